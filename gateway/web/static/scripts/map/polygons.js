// A user's parcels or districts on the map. They take no clicks, so the things and the ground under them still do.

import { sidesOfShape } from "./geometry.js";
import * as L from "./leaflet.js";
import { boxNear, shapeNear } from "./longitudes.js";

// Further out they would be a blur, and slow to draw.
const MOST_IN_VIEW = 3000;
const STYLE = { color: "#9fd3ff", weight: 1.5, opacity: 0.9, fill: false, interactive: false };

export class Polygons {
  #map;
  #frame;
  #renderer = L.canvas({ pane: "polygons" });
  #drawn = L.layerGroup();
  #polygons = null;
  #sides = [];
  #chosen = null;

  /** `frame` brings west, south, east and north into view. */
  constructor(map, frame) {
    this.#map = map;
    this.#frame = frame;
    Object.assign(map.createPane("polygons").style, { zIndex: 380, pointerEvents: "none" });
    this.#drawn.addTo(map);
    map.on("moveend resize", () => this.#draw());
  }

  /** Each has a `shape`, which can be null. */
  show(polygons) {
    if (polygons === this.#polygons) return;
    [this.#polygons, this.#chosen] = [polygons, null];
    this.#sides = (polygons ?? []).map(({ shape }) => shape && sidesOfShape(shapeNear(shape, 0)));
    this.#draw();
  }

  goTo(position) {
    this.#chosen = position;
    if (this.#sides[position]) this.#frame(this.#sides[position]);
    this.#draw();
  }

  #draw() {
    this.#drawn.clearLayers();
    const [view, { lng: middle }] = [this.#map.getBounds(), this.#map.getCenter()];
    const isInView = ([west, south, east, north]) => view.intersects([[south, west], [north, east]]);
    const seen = [...this.#sides.keys()].filter((at) => this.#sides[at] && isInView(boxNear(this.#sides[at], middle)));
    const [chosen, others] = [true, false].map((isChosen) => seen.filter((at) => (at === this.#chosen) === isChosen));
    for (const at of [...(others.length > MOST_IN_VIEW ? [] : others), ...chosen]) {
      const style = { ...STYLE, renderer: this.#renderer, ...(at === this.#chosen && { color: "#fff", weight: 4 }) };
      this.#drawn.addLayer(L.GeoJSON.geometryToLayer(shapeNear(this.#polygons[at].shape, middle), style));
    }
  }
}
