// Things or changes on the map. Only those in view are drawn, and of those that would hide each other only the first.

import { sidesOf, sidesOfShape } from "./geometry.js";
import * as L from "./leaflet.js";
import { boxNear, near, shapeNear } from "./longitudes.js";

const DOT_RADIUS = 4.5;
// Anything shorter than this on the screen is a dot.
const SMALL_PIXELS = 14;
const DOUBLE_CLICK_MS = 280;
const CLOSEST_ZOOM = 22;
const EDGE = "#10161a";

/** An entry has a `footprint`, and a `kind` that names its colour. It may be `isTinted`, or be a ring round a `point` unless it `isOutlined`. */
export class Shapes {
  #map;
  #frame;
  #onShow;
  #renderer = L.canvas({ pane: "shapes", tolerance: 5, padding: 0.3 });
  #drawn = L.layerGroup();
  #marked = { chosen: null, pointed: null };
  #marks = L.layerGroup();
  #entries = [];
  #sides = new WeakMap();
  #handlers = {};

  /** `frame` brings west, south, east and north into view, at no more than a zoom. `onShow` is told the entries and the chosen one. */
  constructor(map, frame, onShow) {
    this.#onShow = onShow;
    this.#map = map;
    this.#frame = frame;
    // Its canvas would take the pointer from a search's hits, if it lay over them.
    map.createPane("shapes").style.zIndex = 390;
    map.createPane("marks").style.zIndex = 450;
    for (const layer of [this.#drawn, this.#marks]) layer.addTo(map);
    map.on("moveend resize", () => this.#draw());
    let timer, wasDrawing;
    map.getContainer().addEventListener("pointerdown", ({ currentTarget }) => (wasDrawing = currentTarget.matches(".drawing")));
    map.on("dblclick", () => clearTimeout(timer));
    map.on("click", ({ latlng, originalEvent }) => {
      if (wasDrawing || originalEvent.detail > 1) return;
      timer = setTimeout(() => this.#handlers.onGround?.(near(latlng.lng, 0), latlng.lat), DOUBLE_CLICK_MS);
    });
  }

  get isEmpty() {
    return !this.#entries.length;
  }

  /** `onChoose` is told of a click on an entry, and `onGround` the longitude and latitude of one beside them. */
  show(entries, handlers = {}) {
    this.#entries = entries.filter(({ footprint }) => footprint?.coordinates.length);
    this.#handlers = handlers;
    if (!entries.length) this.#marked = { chosen: null, pointed: null };
    this.#draw();
    this.#onShow(this.#entries, this.#marked.chosen);
  }

  /** Rings the entry that is "chosen", or the one that is "pointed" at. */
  mark(how, entry) {
    this.#marked[how] = entry?.footprint ? entry : null;
    this.#drawMarks();
    if (how === "chosen") this.#onShow(this.#entries, this.#marked.chosen);
  }

  frameAll() {
    if (this.isEmpty) return;
    const [middle] = this.#sidesOf(this.#entries[0]);
    this.#frame(sidesOf(this.#entries.map((entry) => this.#sidesOf(entry, middle)).flatMap((sides) => [sides, sides.slice(2)])));
  }

  /** Goes close to an entry. */
  zoomTo(entry) {
    if (!entry.footprint) return;
    const [west, south, east, north] = this.#sidesOf(entry);
    const margin = entry.point ? 3 : 0.3;
    const [across, up] = [margin * (east - west), margin * (north - south)];
    this.#frame([west - across, south - up, east + across, north + up], across ? CLOSEST_ZOOM : undefined);
  }

  /** Moves only if the entry is out of sight. */
  panTo(entry) {
    if (!entry?.footprint || !this.#map.getSize().y) return;
    const { middle } = this.#onScreen(entry);
    if (!this.#map.getBounds().pad(-0.05).contains(middle)) this.#map.panTo(middle, { animate: false });
  }

  isTooSmall(entry) {
    return this.#onScreen(entry).size < SMALL_PIXELS;
  }

  #sidesOf(entry, longitude = this.#map.getCenter().lng) {
    if (!this.#sides.has(entry.footprint)) this.#sides.set(entry.footprint, sidesOfShape(shapeNear(entry.footprint, 0)));
    return boxNear(this.#sides.get(entry.footprint), longitude);
  }

  #onScreen(entry, longitude) {
    const [west, south, east, north] = this.#sidesOf(entry, longitude);
    const [low, high] = [[north, west], [south, east]].map((corner) => this.#map.project(corner));
    const middle = entry.point ? L.latLng(entry.point[1], near(entry.point[0], west)) : L.latLng((south + north) / 2, (west + east) / 2);
    return { middle, bounds: L.bounds(low, high), size: Math.max(high.x - low.x, high.y - low.y) };
  }

  #draw() {
    this.#drawn.clearLayers();
    this.#drawMarks();
    if (this.isEmpty || !this.#map.getSize().y) return;
    const [view, longitude, taken, layers] = [this.#map.getPixelBounds().pad(0.3), this.#map.getCenter().lng, new Set(), []];
    const colours = getComputedStyle(this.#map.getContainer());
    const known = {};
    for (const entry of this.#entries) {
      const { middle, bounds, size } = this.#onScreen(entry, longitude);
      const spot = String(bounds.getCenter().divideBy(2 * DOT_RADIUS).floor());
      if (!view.intersects(bounds) || (size < SMALL_PIXELS && taken.has(spot))) continue;
      taken.add(spot);
      const color = (known[entry.kind] ??= colours.getPropertyValue(`--${entry.kind}`));
      const isDoubtful = ["doubtful", "glimpsed"].includes(entry.kind);
      const options = { renderer: this.#renderer, bubblingMouseEvents: false, fillColor: color };
      const lines = { ...options, color, weight: entry.isOutlined && size < 4 * SMALL_PIXELS ? 1.5 : 2.5, fillOpacity: entry.isTinted ? 0.15 : 0, dashArray: isDoubtful ? "6 5" : null };
      const layer = size < SMALL_PIXELS
        ? L.circleMarker(middle, { ...options, radius: isDoubtful ? 3 : DOT_RADIUS, color: EDGE, weight: 1.2, fillOpacity: 1 })
        : this.#outline(entry, middle, size, lines);
      layers.push(layer.on("click", () => this.#handlers.onChoose(entry)));
    }
    // The best lie on top.
    for (const layer of layers.reverse()) this.#drawn.addLayer(layer);
  }

  #outline(entry, middle, size, options) {
    if (entry.point && !entry.isOutlined) return L.circleMarker(middle, { ...options, radius: 0.55 * size });
    return L.GeoJSON.geometryToLayer(shapeNear(entry.footprint, middle.lng), options);
  }

  #drawMarks() {
    this.#marks.clearLayers();
    for (const entry of new Set(Object.values(this.#marked).filter(Boolean))) {
      const { middle, size } = this.#onScreen(entry);
      for (const className of ["mark-edge", "mark"]) {
        const options = { className, pane: "marks", interactive: false, fill: false };
        const isRing = entry.point || size < SMALL_PIXELS;
        this.#marks.addLayer(isRing ? L.circleMarker(middle, { ...options, radius: Math.max(11, 0.55 * size + 6) }) : this.#outline(entry, middle, size, options));
      }
    }
  }
}
