// The panel that asks about one thing, and says how the teaching stands.

import { guarded, plainKey } from "../finder/guard.js";
import { ringsOf } from "../map/geometry.js";
import { byId, put, svg } from "../shell/dom.js";
import { chance, counted, day, fileName } from "../shell/format.js";
import { outlineOf, pictureOf, sizeOf } from "./cards.js";
import { areNear } from "./nearness.js";

const KEYS = { y: "yes", n: "no", d: "same", s: "skip", z: "undo" };
const ANSWERS = ["yes", "no", "same", "skip"];
const SAID = { confirmed: "You said yes", rejected: "You said no", duplicate: "You said that it is listed twice", glimpsed: "From the first look" };
let pictured;

/** `actions` has a function for each button's id. */
export function setUpQuestion(actions) {
  const handlers = {};
  for (const [id, action] of Object.entries(actions)) {
    const press = ANSWERS.includes(id) ? guarded(action) : (event) => event.repeat || action(event);
    // A picture that has not come yet cannot have been judged.
    const isEarly = () => ANSWERS.includes(id) && id !== "skip" && byId("question-picture").querySelector(".loading");
    byId(id).addEventListener("click", (handlers[id] = (event) => byId(id).ariaDisabled === "true" || isEarly() || press(event)));
  }
  addEventListener("keydown", (event) => {
    const id = KEYS[plainKey(event)];
    if (!id || !byId("question").checkVisibility() || document.querySelector("dialog[open]")) return;
    event.preventDefault();
    handlers[id](event);
  });
}

/** `left` counts the unchecked things that are `found` and `doubtful`. */
export function showQuestion(entry, finding, lists, left) {
  const { thing = null, kind = "" } = entry ?? {};
  const { lesson, standing } = finding;
  const confirmed = thing ? lists.found.filter((each) => each.kind === "confirmed" && each.thing.id !== thing.id).map((each) => each.thing) : [];
  byId("question").dataset.kind = kind;
  showPicture(thing, confirmed);
  const [asking, about] = thing
    ? [lesson.words ? `Is this “${lesson.words}”?` : "Is this one of them?",
      [SAID[kind] ?? `${chance(thing.match)} likely`, sizeOf(thing), thing.time ? day(thing.time) : fileName(thing.source)].filter(Boolean).join(" · ")]
    : withoutQuestion(finding, left);
  // Writing the same words again would have a screen reader say them again.
  for (const [id, text] of Object.entries({ asking, about })) if (byId(id).textContent !== text) put(byId(id), text);
  for (const id of ["yes", "no"]) byId(id).ariaDisabled = !thing;
  byId("same").ariaDisabled = !thing || thing.isArea || !confirmed.some((other) => areNear(thing, other));
  byId("skip").ariaDisabled = !thing && !(left.found + left.doubtful);
  byId("undo").ariaDisabled = !lesson.history.length;
  byId("forget").hidden = !lesson.history.length && !lesson.hasSample;
  byId("save-finder").hidden = !(standing?.yes || lesson.name || lesson.hasSample);
  put(byId("taught"), progressOf(finding, left));
}

/** Things that were answered "yes" are drawn in too, so that a second view of one is plain to see. */
function showPicture(thing, confirmed) {
  const key = thing && `${thing.id} ${Boolean(thing.outline)}`;
  if (key !== pictured) put(byId("question-picture"), thing && pictureOf(thing, true));
  pictured = key;
  const lines = byId("question-picture").querySelector("svg");
  lines?.querySelector(".others")?.remove();
  const isInView = ({ source, x, y }) => source === thing.source && Math.hypot(x - thing.x, y - thing.y) < thing.tile_side + 3 * thing.box.width;
  const rings = confirmed.filter(isInView).flatMap((other) => ringsOf(outlineOf(other)));
  lines?.prepend(svg("path", { class: "others", d: rings.map((ring) => `M${ring.join("L")}Z`).join("") }));
}

function withoutQuestion({ shown, activity }, { found, doubtful }) {
  if (found + doubtful) {
    const parts = [found && `${found.toLocaleString("en")} that ${found === 1 ? "is" : "are"} counted`, doubtful && `${doubtful.toLocaleString("en")} doubtful`];
    return [`${counted(found + doubtful, "skipped one")} still unchecked`, `${parts.filter(Boolean).join(", and ")}. Press Skip to see them again.`];
  }
  if (activity && !shown?.isWhole) return [activity === "learning" ? "Learning…" : "Looking…", "Questions come as the detector finds things."];
  if (!shown?.isWhole) return ["Nothing to ask yet", "The rest of the ground has not been searched."];
  return ["You have checked all that it found", shown.isOfAreas ? "Look on the map for any that it missed." : "To learn how many it missed, check a sample."];
}

function progressOf({ lesson, standing, shown }, left) {
  const { yes = 0, no = 0, unplaced = [] } = standing ?? {};
  if (!yes && !no && !lesson.history.length) return "Your answers teach it: first a few plain cases, and then the hard ones.";
  const quality = shown?.quality;
  const tried = quality ? quality.yes + quality.no : 0;
  return [
    `${yes} yes, ${no} no${left.found ? `, ${left.found.toLocaleString("en")} unchecked` : ""}.`,
    !yes && "It starts to learn at the first yes.",
    tried && `In a blind test it got ${quality.found + quality.passed_over} of ${tried} right.`,
    unplaced.length && `${counted(unplaced.length, "answer")} cannot be used, as the archive lacks that imagery.`,
    lesson.isUnsaved && (lesson.isStored ? "Kept in this browser, not yet in a file." : "This browser cannot keep them, so save before you leave."),
  ].filter(Boolean).join(" ");
}
