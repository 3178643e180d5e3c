// The bar that gives the changes as a file.

import { h, put } from "../shell/dom.js";
import { counted } from "../shell/format.js";
import { downloadButtons } from "../shell/saving.js";
import { LEAST_MATCH, LIKELY_MATCH } from "./comparison.js";

const bar = document.querySelector("#changes .download-bar");
const count = h("strong");
const withDoubtful = h("input", { type: "checkbox", onchange: () => showDownloads(shown.comparison, shown.entries) });
const doubtfulSwitch = h("label.check", null, withDoubtful, "Doubtful ones too");
let shown = null;

const hasDoubtful = () => withDoubtful.checked && !doubtfulSwitch.hidden;
const wanted = () => shown.entries.filter(({ list }) => list === "counted" || (list === "doubtful" && hasDoubtful()));

export function setUpDownloads(onFailure) {
  put(bar, count, doubtfulSwitch, downloadButtons(layer, onFailure));
}

export function showDownloads(comparison, entries) {
  shown = { comparison, entries };
  doubtfulSwitch.hidden = !entries.some(({ list }) => list === "doubtful");
  // A layer that lacks some ground would look whole.
  bar.hidden = !comparison.isWhole || entries.every(({ list }) => list === "rejected");
  put(count, counted(wanted().length, "change"));
}

function layer() {
  const { asked: { q, before, after }, finder, lesson } = shown.comparison;
  const settings = { before, after, min_match: hasDoubtful() ? LEAST_MATCH : LIKELY_MATCH, ...(finder && { finder: lesson.name ?? "taught on the page" }) };
  const rows = wanted().map(rowOf).sort((one, other) => other.match - one.match);
  return { rows, layer: { query: `${q || "changes"} from ${before} to ${after}`, coloured_by: "kind", settings } };
}

/** A GIS cannot look inside a column, so each date's fields are columns of their own. */
function rowOf({ change: { before, after, ...change }, answer = "" }) {
  const columns = (date, { outline, ...sight }) => Object.entries(sight).map(([name, value]) => [`${date}_${name}`, value]);
  return { ...change, answer, ...Object.fromEntries([...columns("before", before), ...columns("after", after)]) };
}
