// The address's area and dates, as the server takes them.

import { box } from "./address.js";
import { Failure } from "./api.js";

export const filterOf = (asked) => ({ areas: asked.area ? [polygon(asked.area)] : [], ...dates(asked) });

/** As the parameters of a GET, without those that are not set. */
export const parameters = (values) => String(new URLSearchParams(Object.entries(values).filter(([, value]) => value !== "")));

export const dates = ({ since, until }) => ({ when: since || until ? `${since ?? ""}..${until ?? ""}` : "" });

function polygon(area) {
  if (!box(area)) throw new Failure("INVALID_INPUT", "The area is not four numbers. Remove it above, and draw another.");
  const [west, south, east, north] = box(area);
  const spans = (east > 180 ? [[west, 180], [-180, east - 360]] : [[west, east]]).filter(([from, to]) => from !== to);
  const part = ([from, to]) => [[[from, south], [to, south], [to, north], [from, north], [from, south]]];
  return { type: "MultiPolygon", coordinates: spans.map(part) };
}
