// One hit on the map: its outline, its preview laid on the ground, and a dot for when it is too small to see.

import { h, svg } from "../shell/dom.js";
import * as L from "./leaflet.js";
import { shapeNear } from "./longitudes.js";
import { preview } from "../shell/previews.js";

const VISIBLE_PIXELS = 14;

export class Footprint {
  /** It lies on the copy of the world that is nearest to `longitude`. */
  constructor(hit, longitude, { onOpen, onPoint }) {
    const shape = shapeNear(hit.footprint, longitude);
    const isPoint = shape.type === "Point";
    const outline = L.GeoJSON.geometryToLayer(shape, { className: "footprint", dashArray: hit.approximate ? "4 4" : null });
    this.rank = hit.rank;
    this.bounds = isPoint ? outline.getLatLng().toBounds(1) : outline.getBounds();
    this.isPoint = isPoint;
    this.dot = L.circleMarker(this.bounds.getCenter(), { radius: 6, className: "dot" });
    this.layer = L.featureGroup(isPoint ? [] : [outline])
      .bindTooltip(h("span", null, h("strong", null, `${hit.rank} `), hit.caption), { direction: "top", sticky: true })
      .on({ click: onOpen, mouseover: () => onPoint(hit.id), mouseout: () => onPoint(null) });
    // A tooltip would make each a stop for the Tab key. The grid has the same hits.
    for (const path of [outline, this.dot]) path.on("add", () => path.getElement()?.setAttribute("tabindex", -1));
    const ring = shape.type === "Polygon" ? shape.coordinates[0] : !isPoint && !hit.approximate && northUp(shape);
    const picture = ring && draped(ring, this.bounds, hit);
    if (picture) this.layer.addLayer(picture);
  }

  fitTo(map) {
    const size = map.project(this.bounds.getNorthEast()).distanceTo(map.project(this.bounds.getSouthWest()));
    if (this.isPoint || size < VISIBLE_PIXELS) this.layer.addLayer(this.dot);
    else this.layer.removeLayer(this.dot);
  }

  point(isPointedAt) {
    this.layer.eachLayer((layer) => {
      layer.getElement()?.classList.toggle("pointed", isPointedAt);
      if (isPointedAt && layer instanceof L.Path) layer.bringToFront();
    });
  }
}

/** The cut at 180° loses the order of a tile's corners, so its top is taken to be north. */
function northUp({ coordinates }) {
  const points = coordinates.flat(2);
  const furthest = ([east, north]) => points.reduce((a, b) => ((b[0] - a[0]) * east + (b[1] - a[1]) * north > 0 ? b : a));
  return [[-1, 1], [-1, -1], [1, -1], [1, 1], [-1, 1]].map(furthest);
}

/** An outline starts at the image's top left corner and runs down first, with as many points on each side. */
function draped(outline, bounds, hit) {
  // That of a mirrored image runs the other way, and has one more point to say so.
  const ring = outline.length % 4 === 2 ? outline.toSpliced(-2, 1).reverse() : outline;
  const steps = (ring.length - 1) / 4;
  if (!Number.isInteger(steps)) return null;
  const project = (place) => L.CRS.EPSG3857.project(place);
  const [start, end] = [bounds.getNorthWest(), bounds.getSouthEast()].map(project);
  const [origin, below, , across] = [0, 1, 2, 3].map((corner) => {
    const { x, y } = project(L.GeoJSON.coordsToLatLng(ring[corner * steps]));
    return L.point((x - start.x) / (end.x - start.x), (y - start.y) / (end.y - start.y));
  });
  const matrix = [across.subtract(origin), below.subtract(origin), origin].flatMap(({ x, y }) => [x, y]);
  if (!matrix.every(Number.isFinite)) return null;
  const image = svg("image", { width: 1, height: 1, preserveAspectRatio: "none", transform: `matrix(${matrix})` });
  preview(hit.id).then((url) => url && image.setAttribute("href", url));
  const frame = svg("svg", { viewBox: "0 0 1 1", preserveAspectRatio: "none", "data-id": hit.id }, image);
  // Where tiles overlap, the better hit is on top.
  return L.svgOverlay(frame, bounds, { pane: "previews", zIndex: 1_000_000 - hit.rank });
}
