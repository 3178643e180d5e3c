// What Find says before it is asked anything, with the work that was left unsaved.

import { addressFor, unsavedLessons } from "../finder/lessons.js";
import { go } from "../shell/address.js";
import { byId, h } from "../shell/dom.js";
import { counted } from "../shell/format.js";
import { suggestions } from "../shell/intro.js";

const SUGGESTED = ["swimming pool", "buildings", "trees", "boat", "airplane", "tennis court", "water"];
export const CLICK = matchMedia("(pointer: coarse)").matches ? "Tap" : "Click";

export const answersIn = ({ history }) => counted(history.reduce((count, { answers, square }) => count + answers.length + Boolean(square), 0), "answer");

export function intro(hasMap, onErased) {
  const unsaved = unsavedLessons();
  return [
    h("h1", null, "Find every one"),
    h("p.lead", null, `Name a kind of thing above, and get each one ${hasMap ? "on the map" : "as a close-up"}, with a count. Answer yes or no to teach it what you mean, and check a sample to learn the true count.`),
    suggestions(SUGGESTED, (q) => go({ q })),
    h("p.faint", null, hasMap && `No words for it? ${CLICK} a few examples on the map. `, "Taught it before? ",
      h("button.link", { onclick: () => byId("finder-file").click() }, "Open a saved finder"), "."),
    unsaved.length > 0 && h("div.unsaved", null, h("h2.label", null, "Not saved to a file yet"), h("ul", null, unsaved.map((lesson) => row(lesson, onErased)))),
  ];
}

function row(lesson, onErased) {
  const name = lesson.name ?? (lesson.words || "Your examples");
  const erase = () => confirm(`Forget your ${answersIn(lesson)} for “${name}”?`) && lesson.erase().then(onErased);
  return h("li", null,
    h("button.link", { onclick: () => go(addressFor(lesson)) }, name),
    h("span.faint", null, `${answersIn(lesson)}, ${new Date(lesson.time).toLocaleString("en-GB", { dateStyle: "medium", timeStyle: "short" })}`),
    h("button.quiet", { "aria-label": `Forget: ${name}`, onclick: erase }, "Forget"));
}
