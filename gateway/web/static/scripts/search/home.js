// Before any query: what the archive holds.

import { link, NO_QUERY } from "../shell/address.js";
import { byId, h, put } from "../shell/dom.js";
import { counted, day } from "../shell/format.js";
import { notice } from "../shell/notice.js";
import { previewImage } from "../shell/previews.js";

/** `overview` is null while it is on its way. */
export function showHome(status, overview) {
  if (!status.items) {
    return put(byId("home"), notice("This archive is empty",
      h("p", null, "Add some imagery in another terminal, and then reload this page."),
      h("pre", null, "skycaption index YOUR_FOLDER"),
      h("p", null, "If you gave ", h("code", null, "serve"), " an ", h("code", null, "--archive"), ", give the same one here.")));
  }
  const figure = (number, label) => h("div", null, h("dt", null, label), h("dd", null, number.toLocaleString("en")));
  put(byId("home"),
    h("h1", null, "What are you looking for?"),
    h("p.lead", null, "Describe it in a sentence, or drop or paste an image of it."),
    h("dl.figures", null,
      figure(status.sources, status.sources === 1 ? "source" : "sources"),
      figure(status.items, "images and tiles"),
      figure(status.items_with_place, "with a place"),
      figure(status.items_with_time, overview?.first_time ? `dated ${span(overview)}` : "with a date")),
    h("h2.label", null, "Most common here"),
    overview ? h("ul.subjects", null, overview.subjects.map(subject)) : h("p.faint", null, "Reading the archive…"));
}

function span({ first_time: first, last_time: last }) {
  return [...new Set([day(first), day(last)])].join(" to ");
}

function subject({ text, items, example }) {
  return h("li", null, h("a", link({ ...NO_QUERY, q: text }),
    Boolean(example) && previewImage(example),
    h("span", null, h("strong", null, text), h("small", null, counted(items, "image")))));
}
