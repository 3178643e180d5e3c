// One comparison of two dates, and all the changes that it gives.

import { call } from "../shell/api.js";
import { filterOf } from "../shell/narrowing.js";

export const leastMatch = ({ doubtful }) => (doubtful ? 0.25 : 0.5);

/** The first page's reply, with the changes of every page. */
export async function compare(asked, signal) {
  const { q: text, before, after, area } = asked;
  const body = { text, before, after, filter: filterOf({ area }), min_match: leastMatch(asked) };
  const first = await call("v1/changes", { body, signal });
  for (let page = first; page.next_page_token; first.changes = first.changes.concat(page.changes)) {
    page = await call("v1/changes", { body: { ...body, page_token: page.next_page_token }, signal });
  }
  return first;
}

/** A GIS cannot look inside a column, so each date's fields are columns of their own. */
export function rowOf({ before, after, ...change }) {
  const columns = (date, { outline, ...sight }) => Object.entries(sight).map(([name, value]) => [`${date}_${name}`, value]);
  return { ...change, ...Object.fromEntries([...columns("before", before), ...columns("after", after)]) };
}
