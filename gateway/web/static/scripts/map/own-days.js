// The latest imagery lies on top. Round a thing that was found in earlier imagery, this lays that day's over it.

import { h } from "../shell/dom.js";
import { parameters } from "../shell/narrowing.js";
import { ringsOf, sidesOfShape } from "./geometry.js";
import { SIDE, squareOf, squaresLayer } from "./imagery.js";
import * as L from "./leaflet.js";

const PANE = "own-days";
const NOTE = "In a light rim: a thing's own, earlier day";
// How far round a thing its day's imagery reaches: its own length, up to about 10 m.
const MOST_DEGREES = 1e-4;
const RIM = "#ffffffb0";

export class OwnDays {
  /** The archive's days, each with the box round its imagery. */
  days = [];
  #map;
  #entries = null;
  #patches = [];
  #chosen = null;
  /** For each square on the map: its place, and its pictures by day. */
  #squares = new Map();
  #layer = squaresLayer(PANE, (canvas, coordinates, signal) => {
    this.#squares.set(canvas, { coordinates, signal, pictures: new Map() });
    return this.#paint(canvas);
  });

  constructor(map) {
    this.#map = map;
    map.createPane(PANE).style.zIndex = 280;
    this.#layer.on("tileunload", ({ tile }) => this.#squares.delete(tile));
    this.#layer.getAttribution = () => NOTE;
  }

  /** Where things of two days meet, the later day is seen, unless the other is `chosen`. The map has no imagery after `until`. */
  show(entries, chosen, until) {
    const later = new Map();
    const patchOf = ({ thing, footprint }) => {
      const [day, sides] = [thing.time.slice(0, 10), sidesOfShape(footprint)];
      if (!later.has(day)) later.set(day, this.days.filter((each) => each.coverage && each.day > day && (!until || each.day <= until)));
      return { day, footprint, sides, isCovered: later.get(day).some(({ coverage }) => meets(sides, coverage)) };
    };
    const isDated = (entry) => Boolean(entry?.thing?.time);
    if (entries !== this.#entries) this.#patches = entries.filter(isDated).map(patchOf).sort((one, other) => one.day.localeCompare(other.day));
    this.#entries = entries;
    this.#chosen = isDated(chosen) ? patchOf(chosen) : null;
    if (!this.#chosen?.isCovered && !this.#patches.some(({ isCovered }) => isCovered)) return void this.#layer.remove();
    if (!this.#map.hasLayer(this.#layer)) return void this.#layer.addTo(this.#map);
    // A square that has left the map gives up its calls.
    for (const canvas of this.#squares.keys()) this.#paint(canvas).catch(() => {});
  }

  async #paint(canvas) {
    const square = this.#squares.get(canvas);
    const { coordinates, signal, pictures } = square;
    const corner = L.point(coordinates.x, coordinates.y).multiplyBy(SIDE);
    const ground = L.latLngBounds([corner, corner.add([SIDE, SIDE])].map((point) => this.#map.unproject(point, coordinates.z)));
    const [west, south] = [ground.getWest(), ground.getSouth()].map((degrees) => degrees - 3 * MOST_DEGREES);
    const [east, north] = [ground.getEast(), ground.getNorth()].map((degrees) => degrees + 3 * MOST_DEGREES);
    const near = (patch) => patch && meets(patch.sides, { west, south, east, north });
    const groups = [...Map.groupBy(this.#patches.filter(near), ({ day, isCovered }) => day + isCovered).values(), ...[this.#chosen].filter(near).map((patch) => [patch])];
    square.groups = groups;
    const shown = await Promise.all(groups.map(([{ day, isCovered }]) => {
      if (isCovered && !pictures.has(day)) pictures.set(day, squareOf(coordinates, parameters({ when: day }), signal));
      return isCovered && pictures.get(day);
    }));
    if (square.groups !== groups) return;
    const pen = canvas.getContext("2d");
    const place = ([longitude, latitude]) => this.#map.project([latitude, longitude], coordinates.z).subtract(corner);
    pen.clearRect(0, 0, SIDE, SIDE);
    groups.forEach((patches, index) => {
      const picture = shown[index];
      pen.globalCompositeOperation = picture ? "source-over" : "destination-out";
      pen.drawImage(maskOf(patches, place, picture ? RIM : "#000", 1.5), 0, 0);
      if (picture) pen.drawImage(cutOut(picture, maskOf(patches, place, "#000", 0)), 0, 0);
    });
  }
}

const meets = ([left, bottom, right, top], { west, south, east, north }) => left <= east && right >= west && bottom <= north && top >= south;

/** A canvas with the patches in one colour, each `wider` by so many pixels. */
function maskOf(patches, place, colour, wider) {
  const pen = h("canvas", { width: SIDE, height: SIDE }).getContext("2d");
  Object.assign(pen, { fillStyle: colour, strokeStyle: colour, lineJoin: "round" });
  for (const { footprint, sides: [west, south, , north] } of patches) {
    const path = new Path2D(ringsOf(footprint).map((ring) => `M${ring.map(place).map(({ x, y }) => [x, y]).join("L")}Z`).join(""));
    pen.lineWidth = 2 * (place([west, south]).y - place([west, Math.min(north, south + MOST_DEGREES)]).y + wider);
    pen.fill(path, "evenodd");
    pen.stroke(path);
  }
  return pen.canvas;
}

function cutOut(picture, mask) {
  const pen = mask.getContext("2d");
  pen.globalCompositeOperation = "source-in";
  pen.drawImage(picture, 0, 0);
  return mask;
}
