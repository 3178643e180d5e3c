// What finding or comparing says before it is asked anything.

import { byId, h, put } from "./dom.js";

export function showIntro(content) {
  byId("intro").hidden = !content;
  put(byId("intro"), content);
}

export function suggestions(texts, onPick) {
  return h("div.suggestions", null, h("h2.label", null, "Try"), texts.map((text) => h("button", { onclick: () => onPick(text) }, text)));
}
