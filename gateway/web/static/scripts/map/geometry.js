// GeoJSON shapes, in pixels or in degrees.

export const ringsOf = ({ type, coordinates }) => (type === "MultiPolygon" ? coordinates.flat() : type === "Polygon" ? coordinates : [[coordinates]]);

/** The least x and y, and then the greatest. */
export function sidesOf(points) {
  const sides = [Infinity, Infinity, -Infinity, -Infinity];
  for (const point of points) {
    for (const axis of [0, 1]) {
      sides[axis] = Math.min(sides[axis], point[axis]);
      sides[axis + 2] = Math.max(sides[axis + 2], point[axis]);
    }
  }
  return sides;
}

export const sidesOfShape = (shape) => sidesOf(ringsOf(shape).flat());

export function shapeOfBox({ x, y, width, height }, margin = 0) {
  const [left, top, right, bottom] = [x - margin, y - margin, x + width + margin, y + height + margin];
  return { type: "Polygon", coordinates: [[[left, top], [right, top], [right, bottom], [left, bottom], [left, top]]] };
}
