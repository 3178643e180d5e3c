// The address is the page's whole state, so that Back, reloading and sharing all work.

import { isPlainClick } from "./dom.js";

const TEXTS = ["do", "q", "finder", "before", "after", "mode", "area", "since", "until", "overlaps", "cut", "hit", "list"];
const LISTS = ["not", "image", "like", "unlike"];
// These change what is shown of a search, and not its hits.
const VIEW = { cut: "", hit: "", list: "" };

export const BLANK = Object.fromEntries([...TEXTS.map((name) => [name, ""]), ...LISTS.map((name) => [name, []])]);
export const NO_QUERY = { q: "", finder: "", not: [], image: [], like: [], unlike: [] };
export const NO_FILTERS = { area: "", since: "", until: "" };

export function state() {
  const parameters = new URLSearchParams(location.search);
  return Object.fromEntries([
    ...TEXTS.map((name) => [name, parameters.get(name)?.trim() ?? ""]),
    ...LISTS.map((name) => [name, [...new Set(parameters.getAll(name).map((value) => value.trim()).filter(Boolean))]]),
  ]);
}

/** The address after `changes`. A new search starts with no cut-off and no open hit. */
export function addressOf(changes) {
  const isNewSearch = written({ ...state(), ...changes, ...VIEW }) !== searchKey();
  return written({ ...state(), ...(isNewSearch && VIEW), ...changes });
}

export const searchKey = () => written({ ...state(), ...VIEW });

/** Which of its three jobs the page is doing. */
export const task = () => (["find", "changes"].includes(state().do) ? state().do : "search");

export const asksSomething = ({ q, image, like }) => Boolean(q || image.length || like.length);

export function go(changes, { replace = false, mark = null } = {}) {
  const address = addressOf(changes);
  if (replace || address === written(state())) history.replaceState(history.state, "", address);
  else history.pushState(mark, "", address);
  dispatchEvent(new Event("addresschange"));
}

/** The attributes of a link within the page. */
export function link(changes, options) {
  return {
    href: addressOf(changes),
    onclick(event) {
      if (!isPlainClick(event)) return;
      event.preventDefault();
      go(changes, options);
    },
  };
}

export function onAddress(listener) {
  for (const name of ["popstate", "addresschange"]) addEventListener(name, listener);
}

/** West, south, east and north, or null if the text is not four numbers. Across 180°, east is past it. */
export function box(area) {
  const sides = area.split(",").map(Number);
  if (sides.length !== 4 || !sides.every(Number.isFinite)) return null;
  return sides.with(2, sides[2] < sides[0] ? sides[2] + 360 : sides[2]);
}

function written(values) {
  const pairs = Object.entries(values).flatMap(([name, value]) => [value].flat().filter(Boolean).map((each) => [name, each]));
  return pairs.length ? `/?${new URLSearchParams(pairs)}`.replaceAll("%2C", ",") : "/";
}
