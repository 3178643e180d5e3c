// The panel that asks about one thing, and says how the teaching stands.

import { closeUp, viewOf } from "../shell/close-ups.js";
import { byId, put } from "../shell/dom.js";
import { chance, day, extent, fileName } from "../shell/format.js";
import { shapeOfBox } from "../map/geometry.js";

const KEYS = { y: "yes", n: "no", s: "skip", z: "undo" };
const LEAST_SHARE_OF_TILE = 0.36;
const SAID = { confirmed: "You said yes", rejected: "You said no" };
let pictured;

export function pictureOf(thing, isLarge = false) {
  const outline = thing.outline ?? shapeOfBox(thing.box);
  const view = viewOf(outline, thing.isArea ? 1.2 : isLarge ? 3 : 2, (isLarge ? 1.5 : 1) * LEAST_SHARE_OF_TILE * thing.tile_side);
  return closeUp({ item: thing.item, view, outline, isLarge });
}

export const sizeOf = ({ outline, square_metres: area }) => (outline && area ? extent(area) : null);

/** `actions` has a function for each button's id. */
export function setUpQuestion(actions) {
  for (const [id, action] of Object.entries(actions)) byId(id).addEventListener("click", action);
  addEventListener("keydown", (event) => {
    const id = KEYS[event.key?.toLowerCase()];
    const isTyping = event.target.matches("input:not([type=checkbox]), select, textarea");
    const isOther = event.altKey || ((event.ctrlKey || event.metaKey) && (id !== "undo" || event.shiftKey));
    // A key that is held down would answer for things that the user has not seen.
    if (!id || isTyping || isOther || event.repeat || !byId("question").checkVisibility()) return;
    event.preventDefault();
    if (byId(id).ariaDisabled !== "true") actions[id]();
  });
}

export function showQuestion(entry, { asked, lesson, quality, things, working }) {
  const { thing = null, kind = "" } = entry ?? {};
  byId("question").dataset.kind = kind;
  if (thing !== pictured) put(byId("question-picture"), thing && pictureOf(thing, true));
  pictured = thing;
  if (thing) {
    put(byId("asking"), asked.q ? `Is this “${asked.q}”?` : "Is this one of them?");
    put(byId("about"), [SAID[kind] ?? `${chance(thing.match)} likely`, sizeOf(thing), thing.time ? day(thing.time) : fileName(thing.source)].filter(Boolean).join(" · "));
  } else {
    const isLooking = !things || working;
    put(byId("asking"), isLooking ? "Looking…" : "Nothing more to ask");
    put(byId("about"), !isLooking && "Choose any picture below to answer for it.");
  }
  for (const id of ["yes", "no", "skip"]) byId(id).ariaDisabled = !thing;
  byId("undo").ariaDisabled = !lesson.history.length;
  byId("forget").hidden = !lesson.history.length;
  byId("save-finder").hidden = !lesson.hasFinder;
  put(byId("taught"), standing(lesson, quality));
}

function standing({ answers, earlier, hasFinder }, quality) {
  const all = [...earlier, ...answers];
  if (!all.length) return "Your answers teach it: first a few plain cases, and then the hard ones.";
  const yes = all.filter((answer) => answer.yes).length;
  const count = `${yes} yes, ${all.length - yes} no.`;
  if (!hasFinder) return `${count} It starts to learn at the first yes.`;
  const tried = quality ? quality.yes + quality.no : 0;
  return tried ? `${count} In a blind test it got ${quality.found + quality.passed_over} of ${tried} right.` : count;
}
