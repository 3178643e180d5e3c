// The filters' form, and the chips that show and remove each part of a search.

import { go, state } from "./address.js";
import { byId, h, put } from "./dom.js";
import { previewImage } from "./previews.js";
import { upload } from "./uploads.js";

const form = byId("filters");
const FIELDS = ["since", "until", "not", "mode"];

export function setUpFilters() {
  form.addEventListener("submit", (event) => event.preventDefault());
  form.addEventListener("change", ({ target }) => {
    // A year that is still being typed, such as 0020, is not valid.
    if (!target.checkValidity()) return;
    go({ [target.name]: target.type === "checkbox" ? (target.checked ? "1" : "") : target.value.trim() });
  });
  byId("show-filters").addEventListener("click", ({ currentTarget }) => {
    currentTarget.ariaExpanded = form.classList.toggle("open");
  });
}

/** Hides the filters that can do nothing in this archive. */
export function offerFilters(status) {
  for (const label of form.querySelectorAll(".dated")) label.hidden = !status.items_with_time;
  form.querySelector(".tiled").hidden = status.items <= status.sources;
}

export function showFilters() {
  const asked = state();
  for (const name of FIELDS) {
    // Setting a date field would move its cursor.
    if (form.elements[name].value !== asked[name]) form.elements[name].value = asked[name];
  }
  form.elements.overlaps.checked = Boolean(asked.overlaps);
  const without = (name, value) => ({ [name]: asked[name].filter((each) => each !== value) });
  const thumbnail = (name) => upload(name) && h("img.preview", { src: upload(name), alt: "" });
  put(byId("chips"),
    asked.image.map((name) => chip("Your image", without("image", name), thumbnail(name))),
    asked.like.map((id) => chip("More like", without("like", id), previewImage(id))),
    asked.unlike.map((id) => chip("Less like", without("unlike", id), previewImage(id))),
    [["not", `Avoiding ${asked.not}`], ["area", "In the area"], ["since", `From ${asked.since}`], ["until", `To ${asked.until}`]]
      .filter(([name]) => asked[name])
      .map(([name, label]) => chip(label, { [name]: "" })));
}

function chip(label, removal, picture) {
  function remove() {
    go(removal);
    byId("chips").querySelector("button")?.focus();
  }
  return h("li.chip", null, picture, h("span", null, label),
    h("button.quiet", { "aria-label": `Remove: ${label}`, onclick: remove }, "×"));
}
