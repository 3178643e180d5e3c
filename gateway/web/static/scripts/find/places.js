// Whether two things are at one place. Each answer moves and resizes things a little, so their ids cannot tell.

import { isInside, shapeOfBox, sidesOfShape } from "../geometry.js";

const CELLS = 14;
const known = new WeakMap();

export const outlineOf = (thing) => thing.outline ?? shapeOfBox(thing.box);

/** A thing, or a finder's mark, made quick to compare. A mark is a bare point. */
export function placeOf(thing) {
  if (!known.has(thing)) {
    const part = (shape, x, y) => ({ shape, sides: shape ? sidesOfShape(shape) : null, x, y });
    known.set(thing, {
      source: thing.source,
      cell: (thing.tile_side ?? 0) / CELLS,
      day: thing.time?.slice(0, 10),
      pixels: part(thing.box && outlineOf(thing), thing.x, thing.y),
      ground: Number.isFinite(thing.longitude) && !thing.approximate ? part(thing.footprint, thing.longitude, thing.latitude) : null,
    });
  }
  return known.get(thing);
}

/** Their middles are within a cell, or either holds the other's. Across sources it is on one day, or `atAnyDate`. */
export function isSamePlace(one, other, atAnyDate) {
  if (one.source === other.source) {
    const [across, down, cell] = [one.pixels.x - other.pixels.x, one.pixels.y - other.pixels.y, Math.max(one.cell, other.cell)];
    return across ** 2 + down ** 2 <= cell ** 2 || meet(one.pixels, other.pixels);
  }
  return Boolean(one.ground && other.ground) && (atAnyDate || !one.day || !other.day || one.day === other.day) && meet(one.ground, other.ground);
}

const meet = (one, other) => holds(one, other) || holds(other, one);

function holds({ shape, sides }, { x, y }) {
  return sides !== null && x >= sides[0] && y >= sides[1] && x <= sides[2] && y <= sides[3] && isInside(shape, x, y);
}
