// The grid of hits, which grows as it is scrolled.

import { go, link, NO_FILTERS } from "../shell/address.js";
import { byId, h, put } from "../shell/dom.js";
import { chance, counted, decimal, fileName, leftOut, VERDICTS } from "../shell/format.js";
import { moveFocus, stopTabAt } from "../shell/gallery.js";
import { failureNotice, notice } from "../shell/notice.js";
import { refineButtons } from "./refine.js";
import { spottedPreview } from "./spots.js";

const PLACEHOLDERS = 12;
const grid = byId("grid");
const end = byId("end");
let search = null;
let onPoint = null;
/** The search whose hits the cards are. */
let drawn = null;

const nearEnd = new IntersectionObserver((entries) => {
  if (entries.at(-1).isIntersecting && search && !search.failure) search.more();
}, { rootMargin: "600px" });

/** `pointedAt` is told the id of the hit under the pointer or the focus, or null. */
export function setUpGrid(pointedAt) {
  onPoint = pointedAt;
  grid.addEventListener("keydown", (event) => moveFocus(event, grid));
  grid.addEventListener("focusin", ({ target }) => stopTabAt(target.closest("li"), grid));
}

export const cardCount = () => grid.querySelectorAll("[data-id]").length;

export function showGrid(shown) {
  search = shown;
  nearEnd.disconnect();
  if (!search) {
    drawn = null;
    return put(grid);
  }
  drawCards();
  grid.ariaBusy = search.busy;
  byId("summary").textContent = summary();
  byId("nothing-close").hidden = !search.hits.length || search.hits.some((hit) => hit.matched_by !== "nothing close");
  put(end, ending());
  // Observing afresh reports at once if the end is still in sight.
  if (!search.busy) nearEnd.observe(end);
}

/** The cards of a search stay until those of its refinement have come. */
function drawCards() {
  const isWaiting = search.busy && !search.first;
  if (drawn === search) grid.append(...search.hits.slice(cardCount()).map(card));
  else if (!isWaiting) inPlace(() => put(grid, search.hits.map(card)));
  else if (!search.refines || !cardCount()) put(grid, Array.from({ length: PLACEHOLDERS }, () => h("li.card.placeholder")));
  drawn = isWaiting ? null : search;
  grid.classList.toggle("stale", isWaiting && cardCount() > 0);
  stopTabAt(grid.querySelector("[tabindex='0']")?.closest("li") ?? grid.firstChild, grid);
}

/** After `replace`, the card of the same rank has the focus if one had, and is at the same height on the screen. */
function inPlace(replace) {
  const cards = [...grid.querySelectorAll("[data-id]")];
  const focused = cards.find((each) => each.contains(document.activeElement));
  const anchor = focused ?? cards.find((each) => each.getBoundingClientRect().top > 0);
  const top = anchor?.getBoundingClientRect().top;
  replace();
  const heir = anchor && (grid.children[cards.indexOf(anchor)] ?? grid.lastChild);
  if (heir && focused) heir.firstChild.focus({ preventScroll: true });
  if (heir && scrollY) scrollBy(0, heir.getBoundingClientRect().top - top);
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
