// The filters' form, and the chips that show and remove each part of a search.

import { state } from "../shell/address.js";
import { byId, h, put } from "../shell/dom.js";
import { finderName } from "../finder/lessons.js";
import { previewImage } from "../shell/previews.js";
import { narrow } from "./query.js";
import { upload } from "./uploads.js";

const form = byId("filters");
const FIELDS = ["since", "until", "mode"];
const DATES = { since: "From", until: "To" };
let shown = {};

export function setUpFilters() {
  form.addEventListener("submit", (event) => event.preventDefault());
  form.addEventListener("change", ({ target }) => {
    // A year that is still being typed, such as 0020, is not valid.
    if (!target.checkValidity()) return;
    if (target.name === "not") return avoid(target);
    narrow({ [target.name]: target.type === "checkbox" ? (target.checked ? "1" : "") : target.value.trim() });
  });
  form.addEventListener("focusout", explainDates);
  form.addEventListener("keydown", ({ key }) => key === "Enter" && explainDates());
  form.addEventListener("input", () => byId("filter-hint").textContent && explainDates());
  byId("show-filters").addEventListener("click", ({ currentTarget }) => {
    currentTarget.ariaExpanded = form.classList.toggle("open");
  });
}

/** Each entry becomes a chip, and leaves the box free for another. */
function avoid(field) {
  const words = field.value.trim();
  field.value = "";
  if (words) narrow({ not: [...new Set([...state().not, words])] });
}

function explainDates() {
  const name = Object.keys(DATES).find((each) => !form.elements[each].checkValidity());
  byId("filter-hint").textContent = name ? `The date in “${DATES[name]}” is not used. Write it whole, with a year such as 2024.` : "";
}

/** Hides the filters that can do nothing in this archive. */
export function offerFilters(status) {
  for (const label of form.querySelectorAll(".dated")) label.hidden = !status.items_with_time;
  document.body.classList.toggle("undated", !status.items_with_time);
  form.querySelector(".tiled").hidden = status.items <= status.sources;
}

export function showFilters() {
  const asked = state();
  for (const name of FIELDS) {
    // Setting a date field would move its cursor.
    const field = form.elements[name];
    const isUnfinished = !field.checkValidity() && asked[name] === shown[name];
    if (field.value !== asked[name] && !isUnfinished) field.value = asked[name];
  }
  shown = asked;
  if (byId("filter-hint").textContent) explainDates();
  form.elements.overlaps.checked = Boolean(asked.overlaps);
  const without = (name, value) => ({ [name]: asked[name].filter((each) => each !== value) });
  const thumbnail = (name) => upload(name) && h("img.preview", { src: upload(name), alt: "" });
  put(byId("chips"),
    asked.image.map((name) => chip("Your image", without("image", name), thumbnail(name))),
    Boolean(asked.finder) && chip(`Finder: ${finderName(asked.finder)}`, { finder: "" }),
    asked.like.map((id) => chip("More like", without("like", id), previewImage(id))),
    asked.unlike.map((id) => chip("Less like", without("unlike", id), previewImage(id))),
    asked.not.map((words) => chip(`Avoiding ${words}`, without("not", words))),
    [["area", "In the area, or touching it"], ["since", `From ${asked.since}`], ["until", `To ${asked.until}`]]
      .filter(([name]) => asked[name])
      .map(([name, label]) => chip(label, { [name]: "" })));
}

function chip(label, removal, picture) {
  function remove({ currentTarget }) {
    const buttons = () => [...byId("chips").querySelectorAll("button")];
    const position = buttons().indexOf(currentTarget);
    narrow(removal);
    (buttons()[position] ?? buttons().at(-1))?.focus();
  }
  return h("li.chip", null, picture, h("span", null, label),
    h("button.quiet", { "aria-label": `Remove: ${label}`, onclick: remove }, "×"));
}
