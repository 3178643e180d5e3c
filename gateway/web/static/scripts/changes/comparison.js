// One comparison of two dates, and all the changes that it gives.

import { call } from "../shell/api.js";
import { filterOf } from "../shell/narrowing.js";

export const leastMatch = ({ doubtful }) => (doubtful ? 0.25 : 0.5);

/** The first page's reply, with the changes of every page, best first. `onProgress` hears the share that is done. */
export async function compare(asked, signal, onProgress) {
  const { q: text, before, after, area } = asked;
  const body = { text, before, after, filter: filterOf({ area }), min_match: leastMatch(asked), in_parts: true };
  const first = await call("v1/changes", { body, signal });
  for (let page = first; page.next_page_token; first.changes = first.changes.concat(page.changes)) {
    if (page.by_object) onProgress(page.done);
    page = await call("v1/changes", { body: { ...body, page_token: page.next_page_token }, signal });
  }
  first.changes.sort((one, other) => other.match - one.match);
  return first;
}

/** A GIS cannot look inside a column, so each date's fields are columns of their own. */
export function rowOf({ before, after, ...change }) {
  const columns = (date, { outline, ...sight }) => Object.entries(sight).map(([name, value]) => [`${date}_${name}`, value]);
  return { ...change, ...Object.fromEntries([...columns("before", before), ...columns("after", after)]) };
}
