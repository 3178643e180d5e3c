// A row for each polygon, the fullest first.

import { h } from "../shell/dom.js";

const OWN_COLUMNS = 3;
const number = (value) => Math.round(value).toLocaleString("en");
const share = (value) => `${(100 * value).toLocaleString("en", { maximumFractionDigits: 1 })}%`;
const FIGURES = { count: ["Count", number], doubtful: ["Doubtful", number], square_metres: ["Area, m²", number], share: ["Share", share], searched_share: ["Searched", share] };

/** The polygons' positions. Those that were not searched come last. */
export function ordered(zones, areAreas) {
  const size = (at) => zones[at][areAreas ? "square_metres" : "count"] ?? -1;
  return [...zones.keys()].sort((one, other) => size(other) - size(one) || zones[other].square_metres - zones[one].square_metres);
}

/** The rows at `positions`, and the totals of all. `onChoose` hears of the position of one that is pressed. */
export function table({ columns, polygons }, { zones, outside }, positions, onChoose) {
  const own = columns.length ? columns.slice(0, OWN_COLUMNS) : ["Polygon"];
  const figures = (values) => Object.entries(FIGURES).map(([name, [, write]]) => h("td.number", null, Number.isFinite(values[name]) ? write(values[name]) : ""));
  const sum = (name) => zones.reduce((total, zone) => total + zone[name], 0);
  const total = (name, values) => h("tr", null, h("th", { scope: "row", colspan: own.length }, name), figures(values));
  const row = (at) => {
    const [first, ...others] = columns.length ? polygons[at].cells.slice(0, OWN_COLUMNS).map((cell) => String(cell ?? "")) : [String(at + 1)];
    return h(zones[at].count === null ? "tr.faint" : "tr", { "data-at": at, title: zones[at].remark, onclick: () => onChoose(at) },
      h("th", { scope: "row" }, h("button.link", { tabindex: at === positions[0] ? 0 : -1 }, first || "–")), others.map((cell) => h("td", null, cell)), figures(zones[at]));
  };
  return h("table", { onkeydown: moveFocus },
    h("thead", null, h("tr", null, own.map((name) => h("th", null, name)), Object.values(FIGURES).map(([name]) => h("th.number", null, name)))),
    h("tbody", null, positions.map(row)),
    h("tfoot", null,
      total("In the polygons", { count: sum("count"), doubtful: sum("doubtful"), square_metres: sum("square_metres") }),
      Boolean(outside.count || outside.square_metres >= 1) && total("Outside them", outside)));
}

/** The table is one stop for the Tab key, and the arrows move in it. */
function moveFocus(event) {
  const next = event.target.closest("tr")[{ ArrowDown: "nextElementSibling", ArrowUp: "previousElementSibling" }[event.key]];
  if (!next) return;
  event.preventDefault();
  next.querySelector("button").focus();
}
