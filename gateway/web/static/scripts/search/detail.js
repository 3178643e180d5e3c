// One hit, opened: the picture, what is known of it, and why it matched.

import { go, state } from "../shell/address.js";
import { byId, h, put } from "../shell/dom.js";
import { explainWords } from "./flows.js";
import { chance, day, fileName, percent, signed } from "../shell/format.js";
import { cardOf } from "./grid.js";
import { refineButtons } from "./refine.js";
import { explainScore } from "./score.js";
import { spottedPreview } from "./spots.js";

const dialog = byId("detail");
const spotSwitch = h("label.check.spot-switch", null, h("input", { type: "checkbox", checked: true }), "Ring the spots");
let search = null;
let shown = null;

export function setUpDetail() {
  byId("close").addEventListener("click", close);
  byId("previous").addEventListener("click", () => step(-1));
  byId("next").addEventListener("click", () => step(1));
  dialog.addEventListener("cancel", (event) => {
    if (!event.cancelable) return;
    event.preventDefault();
    close();
  });
  // A browser may close it without asking first.
  dialog.addEventListener("close", () => shown && !dialog.open && close());
  dialog.addEventListener("click", ({ target }) => target === dialog && close());
  addEventListener("keydown", ({ key, altKey, metaKey }) => {
    const by = { ArrowLeft: -1, ArrowRight: 1 }[key];
    if (shown && by && !altKey && !metaKey) step(by);
  });
}

export function showDetail(current) {
  search = current;
  const hit = search?.hits.find(({ id }) => id === state().hit) ?? null;
  if (hit === shown) return;
  const before = shown;
  shown = hit;
  if (!hit) {
    dialog.close();
    return cardOf(before.id)?.querySelector("a").focus();
  }
  put(byId("detail-title"), h("span.rank", null, hit.rank), h("span", null, fileName(hit.source)));
  byId("previous").ariaDisabled = hit.rank === 1;
  byId("next").ariaDisabled = search.finished && hit.rank === search.hits.length;
  put(byId("detail-body"),
    h("div.subject", null, spottedPreview(hit, hit.caption), hit.spots.length > 0 && spotSwitch, refineButtons(hit)),
    h("div.why", null, explainWords(hit, search.asked.q), explainScore(hit, search.hits.slice(hit.rank))),
    facts(hit));
  if (!dialog.open) dialog.showModal();
}

function close() {
  // Going back undoes the opening, so that the next Back leaves this search.
  if (history.state === "opened") history.back();
  else go({ hit: "" }, { replace: true });
}

async function step(by) {
  const index = shown.rank - 1 + by;
  if (index === search.hits.length) await search.more();
  if (shown && search.hits[index]) go({ hit: search.hits[index].id }, { replace: true });
}

function facts(hit) {
  const { x, y, width, height } = hit.window;
  const others = [...new Set(hit.captions.map(({ text }) => text))].filter((text) => text !== hit.caption);
  const [spot] = hit.spots;
  const rows = [
    ["Match", hit.match !== null && `${chance(hit.match)} likely to be what you asked for`],
    ["Best spot", spot && (spot.longitude === null ? `${Math.round(spot.x)}, ${Math.round(spot.y)} px` : place(spot.longitude, spot.latitude))],
    ["Source", folded(hit.source)],
    [hit.whole ? "Size" : "Tile", `${width} × ${height} px${hit.whole ? "" : ` at ${x}, ${y}`}`],
    ["Place", hit.footprint && centre(hit.footprint) + (hit.approximate ? " (approximate)" : "")],
    ["Taken", hit.time && day(hit.time)],
    ["Moved by", hit.moved_by.filter(({ by }) => Math.abs(by) >= 0.25).map(mover).join("; ")],
    ["Caption", hit.confidence !== null && `${percent(hit.confidence)} sure of the subject`],
    ...Object.entries(hit.metadata),
  ];
  return h("div.facts", null,
    h("dl", null, rows.filter(([, value]) => value).map(([name, value]) => [h("dt", null, name), h("dd", null, value)])),
    others.length > 0 && h("details", null,
      h("summary", null, `Its other captions (${others.length})`),
      h("ul", null, others.map((text) => h("li", null, text)))));
}

function mover({ name, avoided, by }) {
  const { like, unlike } = state();
  const number = (avoided ? unlike : like).indexOf(name) + 1;
  return `${number ? `${avoided ? "rejected" : "liked"} result ${number}` : name} ${signed(by)}`;
}

/** The end of a long path, which opens to the whole. */
function folded(source) {
  const end = source.split("/").slice(-2).join("/");
  if (source.length - end.length < 4) return source;
  return h("details.path", null, h("summary", null, `…/${end}`), h("span", null, source));
}

function centre({ type, coordinates }) {
  const points = { Point: [coordinates], Polygon: coordinates[0], MultiPolygon: coordinates[0][0] }[type];
  const middle = (axis) => (Math.min(...points.map((p) => p[axis])) + Math.max(...points.map((p) => p[axis]))) / 2;
  return place(middle(0), middle(1));
}

function place(longitude, latitude) {
  const degrees = (value, [positive, negative]) => `${Math.abs(value).toFixed(5)}° ${value < 0 ? negative : positive}`;
  return `${degrees(latitude, "NS")}, ${degrees(longitude, "EW")}`;
}
