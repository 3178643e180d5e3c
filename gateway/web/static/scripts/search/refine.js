// "More like this" and "less like this".

import { go, NO_QUERY, state } from "../shell/address.js";
import { h } from "../shell/dom.js";

export function refineButtons(hit, [more, less] = ["More like this", "Less like this"]) {
  // A ranking by words alone takes one sentence or one image, and cannot combine them.
  const combines = hit.cosine !== null;

  function move(to, from) {
    const asked = state();
    const others = (ids) => ids.filter((id) => id !== hit.id);
    go(combines ? { [to]: [...others(asked[to]), hit.id], [from]: others(asked[from]) } : { ...NO_QUERY, like: [hit.id] });
  }

  // By the second click of a double click, another hit may be under the pointer.
  const button = (text, name, act) => h("button", { "aria-label": name, title: name, onclick: ({ detail }) => detail < 2 && act() }, text);
  return h("div.refine", null,
    button(more, "More like this", () => move("like", "unlike")),
    combines && button(less, "Less like this", () => move("unlike", "like")));
}
