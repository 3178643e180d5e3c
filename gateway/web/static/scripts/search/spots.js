// Rings round the places in a hit where the query matched.

import { h, svg } from "../shell/dom.js";
import { chance } from "../shell/format.js";
import { previewImage } from "../shell/previews.js";

// Of the tile's longer side. A ring is wider than a cell, so that it leaves a small thing clear.
const RADIUS = 1 / 12;

/** The hit's preview with its spots. Both are fitted to the frame in the same way, so they stay in register. */
export function spottedPreview(hit, alt = "") {
  return h("span.frame", null, previewImage(hit.id, alt), hit.spots.length > 0 && rings(hit));
}

function rings({ spots, window: { x, y, width, height }, matched_by }) {
  const r = RADIUS * Math.max(width, height);
  return svg("svg", { class: "spots", viewBox: `${x} ${y} ${width} ${height}`, "data-by": matched_by, "aria-hidden": "true" },
    spots.toReversed().map((spot) =>
      svg("g", null,
        svg("title", null, `${chance(spot.match)} match here`),
        ["edge", "ring"].map((part) => svg("circle", { class: part, cx: spot.x, cy: spot.y, r })))));
}
