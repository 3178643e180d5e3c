// The map: where the archive has imagery, and where the hits are. It is loaded only if something has a place.

import { box, go, state, task } from "../shell/address.js";
import { setUpArea } from "./area.js";
import { setUpBaseMap } from "./base-map.js";
import { byId } from "../shell/dom.js";
import { Footprint } from "./footprint.js";
import { OwnImagery } from "./imagery.js";
import * as L from "./leaflet.js";
import { boxNear, firstLongitude } from "./longitudes.js";
import { OwnDays } from "./own-days.js";
import { Polygons } from "./polygons.js";
import { Shapes } from "./shapes.js";

const FIT = { paddingTopLeft: [24, 64], paddingBottomRight: [24, 32], animate: false };
const USUAL_ZOOM = 19;
const SMALL_PIXELS = 8;

const boundsOf = ([west, south, east, north]) => L.latLngBounds([south, west], [north, east]);
const around = (all) => all.reduce((whole, bounds) => whole.extend(bounds), L.latLngBounds([]));

export class ResultMap {
  imagery;
  polygons;
  /** Things or changes. */
  shapes;
  #map;
  #onPoint;
  #ownDays;
  #hadArea = false;
  #footprints = new Map();
  #coverage = [];
  #covered = L.layerGroup();
  #area = L.rectangle([[0, 0], [0, 0]], { className: "area", interactive: false });
  #search = null;
  #pointed = null;
  #wanted = null;

  /** `onPoint` is told the id of the hit under the pointer, or null. */
  constructor(onPoint) {
    this.#onPoint = onPoint;
    const map = (this.#map = L.map("map", { maxZoom: 23, zoomSnap: 0.25, zoomControl: false, trackResize: false }).setView([0, 0], 1));
    map.attributionControl.setPrefix("Shaded: where the archive has imagery");
    map.createPane("coverage").style.zIndex = 250;
    map.createPane("previews").style.zIndex = 300;
    for (const layer of [L.control.zoom({ position: "bottomright" }), L.control.scale({ imperial: false }), this.#covered]) layer.addTo(map);
    map.on("moveend", () => this.#redraw());
    this.imagery = new OwnImagery(map);
    this.#ownDays = new OwnDays(map);
    this.shapes = new Shapes(map, (sides, zoom) => this.frame(sides, zoom), (entries, chosen) => this.#ownDays.show(entries, chosen, state().until));
    setUpArea(map);
    setUpBaseMap(map);
    this.polygons = new Polygons(map, (sides) => this.frame(sides, 21));
    new ResizeObserver(() => {
      map.invalidateSize({ animate: false });
      if (this.#wanted) this.#fit(...this.#wanted);
    }).observe(map.getContainer());
    byId("show-map").addEventListener("click", () => this.unfold());
  }

  /** On a narrow screen the map is folded away until it is wanted. With no argument, this toggles it. */
  unfold(isOpen) {
    byId("show-map").ariaExpanded = byId("map-pane").classList.toggle("open", isOpen);
  }

  /** Where the map is looking, or null while it is folded away. */
  get view() {
    return this.#map.getSize().y ? [this.#map.getCenter(), this.#map.getZoom()] : null;
  }

  set view([middle, zoom]) {
    this.#wanted = null;
    this.#map.invalidateSize({ animate: false }).setView(middle, zoom, { animate: false });
  }

  setOverview({ coverage, days }) {
    this.#ownDays.days = days;
    this.#coverage = coverage.map(({ west, south, east, north }) => [west, south, east, north]);
    if (!this.#footprints.size && this.shapes.isEmpty && !box(state().area)) this.#fitCoverage();
    this.#redraw();
  }

  show(search) {
    const sides = box(state().area);
    const area = sides && boundsOf(boxNear(sides, this.#map.getCenter().lng));
    if (area) this.#area.setBounds(area).addTo(this.#map);
    else this.#area.remove();
    if (search !== this.#search || !search) {
      for (const { layer } of this.#footprints.values()) layer.remove();
      this.#footprints.clear();
      this.#search = search;
      if (task() !== "changes") this.imagery.follow(state());
      // The map stays where the user put it to choose an area.
      if (area && !this.#isFramed(area)) this.#fit(area);
      else if (!search && !area && task() === "search") this.#fitCoverage();
      else if (this.#hadArea && !area) this.#fitCoverage();
      this.#hadArea = Boolean(area);
    }
    const isFirst = !this.#footprints.size;
    const placed = search?.hits.filter((hit) => hit.footprint) ?? [];
    for (const hit of placed) {
      if (this.#footprints.has(hit.id)) continue;
      const longitude = area ? area.getCenter().lng : firstLongitude(placed[0].footprint);
      const footprint = new Footprint(hit, longitude, { onOpen: () => go({ hit: hit.id }, { mark: "opened" }), onPoint: this.#onPoint });
      footprint.fitTo(this.#map);
      this.#footprints.set(hit.id, footprint);
    }
    if (isFirst && placed.length && !area) this.#fit(around([...this.#footprints.values()].map(({ bounds }) => bounds)));
  }

  frame(sides, maxZoom) {
    this.#fit(boundsOf(sides), maxZoom);
  }

  /** Shows only the first `cut` hits. */
  cutAt(cut) {
    for (const { layer, rank } of this.#footprints.values()) this.#map[rank <= cut ? "addLayer" : "removeLayer"](layer);
  }

  pointAt(id) {
    if (id === this.#pointed) return;
    this.#footprints.get(this.#pointed)?.point(false);
    this.#footprints.get(id)?.point(true);
    this.#pointed = id;
  }

  #isFramed(area) {
    return this.#map.getBounds().pad(0.05).contains(area) && this.#map.getBoundsZoom(area) - this.#map.getZoom() < 4;
  }

  /** About Greenwich or about 180°, whichever shows it closer. */
  #fitCoverage() {
    if (!this.#coverage.length) return;
    const [usual, other] = [0, 180].map((middle) => around(this.#coverage.map((each) => boundsOf(boxNear(each, middle)))));
    const width = (bounds) => bounds.getEast() - bounds.getWest();
    this.#fit(width(other) < width(usual) - 1 ? other : usual);
  }

  /** A map that is folded away has no size, so it is fitted when it opens. */
  #fit(bounds, maxZoom = USUAL_ZOOM) {
    this.#wanted = [bounds, maxZoom];
    if (!bounds.isValid() || !this.#map.getContainer().clientHeight) return;
    this.#wanted = null;
    this.#map.invalidateSize({ animate: false }).fitBounds(bounds, { ...FIT, maxZoom });
  }

  #redraw() {
    for (const footprint of this.#footprints.values()) footprint.fitTo(this.#map);
    this.#covered.clearLayers();
    const style = { className: "coverage", pane: "coverage", interactive: false };
    for (const each of this.#coverage) {
      const bounds = boundsOf(boxNear(each, this.#map.getCenter().lng));
      const size = this.#map.project(bounds.getNorthEast()).distanceTo(this.#map.project(bounds.getSouthWest()));
      this.#covered.addLayer(size < SMALL_PIXELS ? L.circleMarker(bounds.getCenter(), { ...style, radius: 5 }) : L.rectangle(bounds, style));
    }
  }
}
