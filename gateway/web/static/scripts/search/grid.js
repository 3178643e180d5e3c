// The grid of hits, which grows as it is scrolled.

import { go, link, NO_FILTERS } from "../shell/address.js";
import { byId, h, put } from "../shell/dom.js";
import { chance, counted, decimal, fileName, leftOut, VERDICTS } from "../shell/format.js";
import { moveFocus } from "../shell/gallery.js";
import { failureNotice, notice } from "../shell/notice.js";
import { refineButtons } from "./refine.js";
import { spottedPreview } from "./spots.js";

const PLACEHOLDERS = 12;
const grid = byId("grid");
const end = byId("end");
let search = null;
let onPoint = null;

const nearEnd = new IntersectionObserver((entries) => {
  if (entries.at(-1).isIntersecting && search && !search.failure) search.more();
}, { rootMargin: "600px" });

/** `pointedAt` is told the id of the hit under the pointer or the focus, or null. */
export function setUpGrid(pointedAt) {
  onPoint = pointedAt;
  grid.addEventListener("keydown", (event) => moveFocus(event, grid));
}

export function showGrid(shown) {
  if (shown !== search || grid.querySelector(".placeholder")) grid.replaceChildren();
  search = shown;
  nearEnd.disconnect();
  if (!search) return;
  grid.append(...search.hits.slice(grid.children.length).map(card));
  if (search.busy && !search.first) put(grid, Array.from({ length: PLACEHOLDERS }, () => h("li.card.placeholder")));
  grid.ariaBusy = search.busy;
  byId("summary").textContent = summary();
  byId("nothing-close").hidden = !search.hits.length || search.hits.some((hit) => hit.matched_by !== "nothing close");
  put(end, ending());
  // Observing afresh reports at once if the end is still in sight.
  if (!search.busy) nearEnd.observe(end);
}

export function dimBelow(cut) {
  [...grid.children].forEach((card, index) => card.classList.toggle("below", index >= cut));
}

export const cardOf = (id) => grid.querySelector(`[data-id="${CSS.escape(id)}"]`);

export function pointAtCard(id) {
  grid.querySelector(".pointed")?.classList.remove("pointed");
  if (id) cardOf(id)?.classList.add("pointed");
}

function card(hit) {
  const point = () => onPoint(hit.id);
  const leave = () => onPoint(null);
  return h("li.card", { "data-id": hit.id, onpointerenter: point, onpointerleave: leave, onfocusin: point, onfocusout: leave },
    h("a", link({ hit: hit.id }, { mark: "opened" }),
      h("span.picture", null, spottedPreview(hit), h("span.rank", null, hit.rank)),
      h("span.caption", null, hit.caption, hit.unsure && [" ", h("span.tag", null, "unsure")]),
      h("span.name", { title: hit.source }, fileName(hit.source)),
      h("span.meta", null,
        h("span.verdict", { "data-by": hit.matched_by }, VERDICTS[hit.matched_by]),
        hit.match === null
          ? h("span.score", { title: "Score" }, decimal(hit.score))
          : h("span.score", { title: `The chance that it shows what you asked for. Score: ${decimal(hit.score)}` }, chance(hit.match)))),
    refineButtons(hit, ["More like", "Less"]));
}

function summary() {
  if (!search.first) return search.busy ? "Searching…" : "";
  const { hits, finished, first } = search;
  const parts = [finished ? `${counted(hits.length, "result")}.` : `The best ${counted(hits.length, "result")}.`];
  if (hits.length) parts.push("Open one to see why it matched.");
  return [...first.notes, ...parts, ...leftOut(first)].join(" ");
}

function ending() {
  if (search.failure) return failureNotice(search.failure, () => search.more());
  if (!search.first) return null;
  if (search.busy) return h("p.faint", null, "Loading more…");
  if (!search.finished) return h("button", { onclick: () => search.more() }, "Show more");
  if (search.hits.length) return h("p.faint", null, "That is everything.");
  if (Object.keys(NO_FILTERS).some((name) => search.asked[name])) {
    return notice("Nothing passes the filters", h("p", null, "Try a larger area or a longer span of dates."),
      h("button", { onclick: () => go(NO_FILTERS) }, "Clear the filters"));
  }
  return notice("This archive is empty", h("p", null, "Add imagery with ", h("code", null, "skycaption index YOUR_FOLDER"), "."));
}
