// The archive's own pictures as a layer of the map. The server draws each square of it from the stored previews.

import { patientCall } from "../shell/api.js";
import { byId, h } from "../shell/dom.js";
import * as L from "./leaflet.js";
import { dates, parameters } from "../shell/narrowing.js";
import { Swipe } from "./swipe.js";

export const SIDE = 512;
const PANES = ["imagery", "earlier"];
// Further than any pane's content reaches.
const FAR = 1e6;

/** The picture of one square of the map, or null if it is empty. `span` is as a GET's parameters. */
export async function squareOf({ x, y, z }, span, signal) {
  // A square of 512 px covers what one of 256 px does at the level below.
  const file = await patientCall(`v1/map/${z - 1}/${x}/${y}?${span}`, { as: "blob", signal });
  return file.size ? createImageBitmap(file) : null;
}

/** A layer of such squares. `paint(canvas, coordinates, signal)` gives a promise. */
export function squaresLayer(pane, paint) {
  const loading = new WeakMap();
  const layer = L.gridLayer({ tileSize: SIDE, pane, minNativeZoom: 1, updateWhenZooming: false, updateWhenIdle: true });
  layer.createTile = (coordinates, done) => {
    const canvas = h("canvas", { width: SIDE, height: SIDE });
    loading.set(canvas, new AbortController());
    paint(canvas, coordinates, loading.get(canvas).signal).then(() => done(null, canvas), (error) => done(error, canvas));
    return canvas;
  };
  return layer.on("tileunload", ({ tile }) => loading.get(tile).abort());
}

export class OwnImagery {
  #layers = [];
  #spans = null;
  #swipe = new Swipe(() => this.#clip());
  #map;

  constructor(map) {
    this.#map = map;
    for (const pane of PANES) map.createPane(pane).style.zIndex = 275;
    map.on("move zoomend viewreset resize", () => this.#clip());
    map.getContainer().after(this.#swipe.element);
    this.#show();
    byId("imagery").addEventListener("click", ({ currentTarget }) => {
      currentTarget.ariaPressed = currentTarget.ariaPressed !== "true";
      this.#show();
    });
  }

  /** Shows only what was taken within the search's dates. */
  follow(asked) {
    this.#lay([dates(asked)]);
  }

  /** Shows two periods, each `{name, when}`, on either side of a swipe. */
  compare(earlier, later) {
    this.#swipe.name(earlier.name, later.name);
    this.#lay([later, earlier].map(({ when }) => ({ when })));
  }

  #lay(times) {
    const spans = times.map(parameters);
    if (spans.join() === this.#spans) return;
    this.#spans = spans.join();
    for (const layer of this.#layers) layer.remove();
    this.#layers = spans.map((span, index) => squaresLayer(PANES[index], async (canvas, coordinates, signal) => {
      const picture = await squareOf(coordinates, span, signal);
      if (picture) canvas.getContext("2d").drawImage(picture, 0, 0);
    }));
    this.#show();
  }

  #show() {
    const isOn = byId("imagery").ariaPressed === "true";
    for (const layer of this.#layers) this.#map[isOn ? "addLayer" : "removeLayer"](layer);
    this.#swipe.element.hidden = !isOn || this.#layers.length < 2;
    this.#clip();
  }

  /** Each date keeps to its own side, so that a gap in one is not filled by the other. */
  #clip() {
    const { x } = this.#map.containerPointToLayerPoint([this.#swipe.share * this.#map.getSize().x, 0]);
    PANES.forEach((pane, index) => {
      const end = index ? -FAR : FAR;
      const side = `polygon(${x}px ${-FAR}px, ${end}px ${-FAR}px, ${end}px ${FAR}px, ${x}px ${FAR}px)`;
      this.#map.getPane(pane).style.clipPath = this.#layers.length < 2 ? "" : side;
    });
  }
}
