// Walks through the drawn squares, with the estimate beside them.

import { asSent } from "../find/downloads.js";
import { guarded, plainKey } from "../finder/guard.js";
import { byId, h, put } from "../shell/dom.js";
import { day, fileName } from "../shell/format.js";
import { failureNotice } from "../shell/notice.js";
import { Board, pictureFor } from "./board.js";
import { basisOf, squaresToCheck, worded } from "./estimate.js";
import { Square } from "./square.js";

const FETCHED_AHEAD = 2;
const dialog = byId("sample");
const board = new Board((said = "") => {
  hint = said;
  show();
});
let finding = null;
let lists = null;
/** The `squares` of this sitting, and the lesson's `steps` for those that are done. Null while they are drawn. */
let walk = null;
let failure = null;
let hint = "";

const current = () => walk?.squares[walk.steps.length];
const canGoBack = () => Boolean(walk?.steps.length) && walk.steps.at(-1).id === finding.lesson.history.at(-1)?.id;

export async function checkSample(own, ownLists) {
  [finding, lists, failure, hint] = [own, ownLists, null, ""];
  if (!dialog.open) dialog.showModal();
  dialog.focus();
  // Closing it by mistake loses none of the corrections in a square.
  if (current() && walk.finding === own && walk.history === own.lesson.history) return show();
  walk = null;
  show();
  try {
    await own.reviewed();
    const things = asSent(lists.found.concat(lists.doubtful));
    const known = new Map(things.map((thing) => [thing.id, thing]));
    // Their outlines are most of their bulk, and play no part in the draw.
    const asked = { filter: own.filter, squares: squaresToCheck(own.standing) || 1, things: things.map((thing) => ({ ...thing, outline: null, footprint: null })) };
    const squares = (await own.lesson.draw(asked)).map((drawn) => new Square(drawn, (id) => known.get(id)));
    if (own === finding) walk = { finding: own, squares, steps: [], history: own.lesson.history };
  } catch (error) {
    failure = error;
  }
  if (own === finding) show();
}

/** With null, it closes. */
export function showSample(own, ownLists) {
  if (!own) return dialog.close();
  lists = ownLists;
  if (dialog.open) show();
}

function show() {
  const square = current();
  const [done, total] = [walk?.steps.length ?? 0, walk?.squares.length ?? 0];
  dialog.dataset.stage = square ? "checking" : walk ? "done" : "drawing";
  byId("sample-title").textContent = square ? `Square ${done + 1} of ${total}` : walk ? "The sample is checked" : "Drawing squares…";
  put(byId("sample-pips"), walk?.squares.map((_, at) => h(at < done ? "li.done" : at === done ? "li.current" : "li")));
  const error = failure ?? finding.failure;
  put(byId("sample-failure"), error && failureNotice(error, () => (failure ? checkSample(finding, lists) : finding.catchUp()), "A sample cannot be drawn here"));
  showFigures();
  byId("sample-back").disabled = !canGoBack();
  const more = finding.standing ? squaresToCheck(finding.standing) : 0;
  byId("sample-more").hidden = !more || !isReviewed();
  byId("sample-more").textContent = `Check ${more} more`;
  byId("sample-advice").textContent = more && isReviewed() ? `About ${finding.standing.estimate?.more_squares ?? more} more squares would halve the interval.` : "";
  if (!square) return;
  const { time, source } = square.place;
  put(byId("sample-here"), h("strong", null, square.count.toLocaleString("en")), " in this square");
  byId("sample-hint").textContent = hint || (time ? day(time) : fileName(source));
  byId("sample-hint").classList.toggle("problem", Boolean(hint));
  byId("sample-undo").disabled = !square.canUndo;
  board.show(square, lists.found.map(({ thing }) => thing));
  for (const ahead of walk.squares.slice(done + 1, done + 1 + FETCHED_AHEAD)) pictureFor(ahead);
}

const isReviewed = () => finding.standing?.version === finding.lesson.version;

function showFigures() {
  const estimate = finding.standing?.estimate;
  const { figure, range, area, isExact } = estimate ? worded(estimate) : {};
  const listed = `The layer has ${lists.found.length.toLocaleString("en")}.`;
  byId("sample-estimate").ariaBusy = !isReviewed();
  put(byId("sample-estimate"),
    h("h3.label", null, "True count"),
    h("p.figure", null, figure && !isExact && h("small", null, "about "), h("strong", null, figure ?? "?"), " ", h("span", null, range)),
    h("p.faint", null, estimate ? [basisOf(estimate), listed, area].filter(Boolean).join(" ") : `It comes with the first checked square. ${listed}`));
}

function goOn() {
  if (!current()) return walk && dialog.close();
  if (!board.isDrawn) return;
  const [step, steps] = [current().step(), walk.steps];
  hint = "";
  steps.push(finding.lesson.add(step));
  walk.history = finding.lesson.history;
  show();
}

function goBack() {
  if (!canGoBack()) return;
  walk.steps.pop();
  finding.lesson.undo();
  [walk.history, hint] = [finding.lesson.history, ""];
  show();
}

function edit(change) {
  if (!current() || !board.isDrawn) return;
  change(current());
  hint = "";
  show();
}

const [onward, back] = [goOn, goBack].map(guarded);
const undo = () => edit((square) => square.undo());
const hide = (isHidden) => board.element.classList.toggle("bare", isHidden);
const buttons = {
  "sample-next": onward, "sample-done": onward, "sample-back": back, "sample-undo": undo,
  "sample-close": () => dialog.close(), "sample-more": guarded(() => checkSample(finding, lists)),
};
for (const [id, action] of Object.entries(buttons)) {
  byId(id).addEventListener("click", (event) => {
    // Otherwise Enter would press it again.
    if (event.detail) dialog.focus();
    action(event);
  });
}
put(byId("sample-board"), board.element);
addEventListener("keydown", (event) => {
  const key = dialog.open && plainKey(event);
  const item = current()?.items.find((each) => each.key === key);
  const action = item ? () => edit((square) => square.toggle(item)) : { enter: onward, backspace: back, z: undo, h: () => hide(true) }[key];
  if (!action || (key === "enter" && event.target.matches("button"))) return;
  event.preventDefault();
  if (!event.repeat) action(event);
});
for (const name of ["keyup", "blur"]) addEventListener(name, () => hide(false));
byId("sample-hide").addEventListener("pointerdown", (event) => {
  event.preventDefault();
  hide(true);
});
for (const name of ["pointerup", "pointerleave", "pointercancel"]) byId("sample-hide").addEventListener(name, () => hide(false));
