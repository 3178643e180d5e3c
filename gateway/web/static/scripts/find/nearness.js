// Whether two things lie close together. Whether they are the same thing is for the server to say.

import { sidesOfShape } from "../map/geometry.js";

const known = new WeakMap();

/** Its box in pixels and in degrees, grown by a quarter on each side. */
function reachOf(place) {
  if (!known.has(place)) {
    const { box: { x, y, width, height }, footprint } = place;
    const grown = ([left, top, right, bottom]) => [left - (right - left) / 4, top - (bottom - top) / 4, right + (right - left) / 4, bottom + (bottom - top) / 4];
    known.set(place, { pixels: grown([x, y, x + width, y + height]), degrees: footprint && grown(sidesOfShape(footprint)) });
  }
  return known.get(place);
}

/** Each is a thing or a square. */
export function areNear(one, other) {
  const [own, theirs] = [one, other].map((place) => reachOf(place)[one.source === other.source ? "pixels" : "degrees"]);
  return Boolean(own && theirs) && own[0] <= theirs[2] && theirs[0] <= own[2] && own[1] <= theirs[3] && theirs[1] <= own[3];
}
