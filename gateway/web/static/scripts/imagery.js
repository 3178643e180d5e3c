// The archive's own pictures as a layer of the map. The server draws each square of it from the stored previews.

import { patientCall } from "./api.js";
import { byId, h } from "./dom.js";
import * as L from "./leaflet.js";
import { dates } from "./search.js";

const SIDE = 512;

export class OwnImagery {
  #layer;
  #loading = new WeakMap();
  #dates = null;
  #map;

  constructor(map) {
    this.#map = map;
    map.createPane("imagery").style.zIndex = 275;
    this.#layer = L.gridLayer({ tileSize: SIDE, pane: "imagery", minNativeZoom: 1, updateWhenZooming: false, updateWhenIdle: true });
    this.#layer.createTile = (coordinates, done) => this.#square(coordinates, done);
    this.#layer.on("tileunload", ({ tile }) => this.#loading.get(tile).abort());
    byId("imagery").addEventListener("click", ({ currentTarget }) => {
      currentTarget.ariaPressed = currentTarget.ariaPressed !== "true";
      this.#show();
    });
  }

  /** Shows only what was taken within the search's dates. */
  follow(asked) {
    let wanted;
    try {
      wanted = String(new URLSearchParams(Object.entries(dates(asked)).filter(([, time]) => time)));
    } catch {
      // The search itself says what is wrong with them.
      return;
    }
    if (wanted === this.#dates) return;
    this.#dates = wanted;
    this.#layer.remove();
    this.#show();
  }

  #show() {
    this.#map[byId("imagery").ariaPressed === "true" ? "addLayer" : "removeLayer"](this.#layer);
  }

  #square({ x, y, z }, done) {
    const canvas = h("canvas", { width: SIDE, height: SIDE });
    const aborter = new AbortController();
    this.#loading.set(canvas, aborter);
    // A square of 512 px covers what one of 256 px does at the level below.
    patientCall(`v1/map/${z - 1}/${x}/${y}?${this.#dates ?? ""}`, { as: "blob", signal: aborter.signal })
      .then(async (file) => file.size && canvas.getContext("2d").drawImage(await createImageBitmap(file), 0, 0))
      .then(() => done(null, canvas), (error) => done(error, canvas));
    return canvas;
  }
}
