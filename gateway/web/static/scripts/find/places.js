// Whether two things are at one place. Each answer moves and resizes things a little, so their ids cannot tell.

import { isInside, shapeOfBox, sidesOfShape } from "../map/geometry.js";

// Both are shares of a tile. A box is good to about half a cell, and a finder takes marks this near for one.
const MARGIN = 1 / 28;
const NEAR = 1 / 20;
const known = new WeakMap();

/** A thing, or a finder's mark, made quick to compare. A mark, and a thing that was clicked, is a bare point. */
export function placeOf(thing) {
  if (!known.has(thing)) {
    const { box, tile_side: side = 0 } = thing;
    const hasSize = Boolean(box) && !thing.isClicked;
    const part = (shape, x, y) => ({ shape, sides: shape ? sidesOfShape(shape) : null, x, y });
    known.set(thing, {
      source: thing.source,
      near: NEAR * side,
      day: thing.time?.slice(0, 10),
      pixels: part(hasSize && (thing.outline ?? shapeOfBox(box, MARGIN * side)), thing.x, thing.y),
      ground: Number.isFinite(thing.longitude) && !thing.approximate ? part(hasSize && thing.footprint, thing.longitude, thing.latitude) : null,
    });
  }
  return known.get(thing);
}

/** Their middles are near, or either holds the other's. Across sources it is on one day, or `atAnyDate`. */
export function isSamePlace(one, other, atAnyDate) {
  if (one.source === other.source) {
    const [across, down] = [one.pixels.x - other.pixels.x, one.pixels.y - other.pixels.y];
    return across ** 2 + down ** 2 <= Math.max(one.near, other.near) ** 2 || meet(one.pixels, other.pixels);
  }
  return Boolean(one.ground && other.ground) && (atAnyDate || !one.day || !other.day || one.day === other.day) && meet(one.ground, other.ground);
}

const meet = (one, other) => holds(one, other) || holds(other, one);

function holds({ shape, sides }, { x, y }) {
  return sides !== null && x >= sides[0] && y >= sides[1] && x <= sides[2] && y <= sides[3] && isInside(shape, x, y);
}
