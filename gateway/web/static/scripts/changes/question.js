// The panel that asks about one change, and says how far the checking has come.

import { guarded, plainKey } from "../finder/guard.js";
import { byId, put } from "../shell/dom.js";
import { counted } from "../shell/format.js";
import { areStored } from "./answers.js";
import { factsOf, largePair, what } from "./pairs.js";
import { latestOf } from "./sorting.js";

const KEYS = { y: "yes", n: "no", s: "skip", z: "undo" };
const STEPS = { arrowleft: -1, arrowright: 1 };
const ASKED = { appeared: "Is this new?", vanished: "Has this gone?", changed: "Has this changed?" };
const panel = byId("change-question");
const buttonFor = (name) => panel.querySelector(`[name=${name}]`);
let pictured = null;

/** `actions` has a function for each button's name. `step` goes so many changes on. */
export function setUpQuestion(actions, step) {
  const handlers = {};
  for (const [name, action] of Object.entries(actions)) {
    const isAnswer = ["yes", "no"].includes(name);
    const press = isAnswer ? guarded(action) : (event) => event.repeat || action();
    // A picture that has not come yet cannot have been judged.
    handlers[name] = (event) => buttonFor(name).ariaDisabled === "true" || (isAnswer && panel.querySelector(".loading")) || press(event);
    buttonFor(name).addEventListener("click", handlers[name]);
  }
  addEventListener("keydown", (event) => {
    const key = plainKey(event);
    // The grid and the map have their own use for the arrows.
    const by = (event.target === document.body || panel.contains(event.target)) && STEPS[key];
    if (!(KEYS[key] || by) || !panel.checkVisibility()) return;
    event.preventDefault();
    if (by) step(by);
    else handlers[KEYS[key]](event);
  });
}

/** `listed` are the grid's entries, and `entries` all of the comparison's. `answers` are all those for its subject. */
export function showQuestion(entry, { listed, entries, answers, canUndo, isWhole }) {
  panel.dataset.kind = entry?.change.kind ?? "";
  if (entry?.id !== pictured) put(byId("change-picture"), entry && largePair(entry));
  pictured = entry?.id;
  const unchecked = (list) => entries.filter((each) => each.list === list && !each.answer).length;
  const [asking, about] = entry ? [ASKED[entry.change.kind], described(entry, listed)] : withoutQuestion(unchecked("counted"), unchecked("doubtful"), isWhole);
  // Writing the same words again would have a screen reader say them again.
  for (const [id, text] of [["change-asking", asking], ["change-about", about]]) if (byId(id).textContent !== text) put(byId(id), text);
  for (const name of ["yes", "no", "skip"]) buttonFor(name).ariaDisabled = !entry;
  buttonFor("undo").ariaDisabled = !canUndo;
  buttonFor("save").hidden = !answers.length;
  const said = (word) => entries.filter(({ answer }) => answer === word).length;
  put(byId("change-standing"), !answers.length ? "A “no” takes it out of the count and the downloads." : [
    `${said("yes")} yes, ${said("no")} no, ${unchecked("counted").toLocaleString("en")} unchecked.`,
    [...latestOf(answers).values()].some(({ isSaved }) => !isSaved) && (areStored() ? " Kept in this browser, not yet in a file." : " This browser cannot keep them, so save before you leave."),
  ]);
}

function described({ id, change, answer }, listed) {
  const position = listed.findIndex((each) => each.id === id) + 1;
  const parts = [position && `${position.toLocaleString("en")} of ${listed.length.toLocaleString("en")}`, answer ? `You said ${answer}` : change.before.shows && what(change)];
  return `${parts.filter(Boolean).join(" · ")}\n${factsOf(change)}`.trim();
}

function withoutQuestion(likely, doubtful, isWhole) {
  if (likely) return [`${counted(likely, "counted change")} still unchecked`, "Open the list of changes to go through them."];
  if (!isWhole) return ["You have checked all so far", "The rest of the ground has not been compared yet."];
  return ["You have checked every change", doubtful ? `${counted(doubtful, "doubtful one")} can be checked too.` : "Swipe to look for any that it missed."];
}
