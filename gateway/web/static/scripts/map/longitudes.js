// The map repeats the world, so each shape goes on the copy where it is beside the others, even across 180°.

export const near = (longitude, other) => longitude + 360 * Math.round((other - longitude) / 360);

export function boxNear([west, south, east, north], other) {
  const shift = near((west + east) / 2, other) - (west + east) / 2;
  return [west + shift, south, east + shift, north];
}

export const firstLongitude = ({ coordinates }) => coordinates.flat(Infinity)[0];

/** A GeoJSON point, polygon or set of polygons. */
export function shapeNear({ type, coordinates }, other) {
  if (type === "Point") return { type, coordinates: [near(coordinates[0], other), coordinates[1]] };
  const moved = (rings, to) => {
    const middle = middleOf(rings[0]);
    return rings.map((ring) => ring.map(([x, y]) => [x + near(middle, to) - middle, y]));
  };
  if (type === "Polygon") return { type, coordinates: moved(coordinates, other) };
  const first = near(middleOf(coordinates[0][0]), other);
  return { type, coordinates: coordinates.map((rings) => moved(rings, first)) };
}

function middleOf(ring) {
  const longitudes = ring.map(([x]) => x);
  return (Math.min(...longitudes) + Math.max(...longitudes)) / 2;
}
