// The bar that gives the things, or each polygon's figures, as a file.

import { finderName } from "../finder/lessons.js";
import { h, put } from "../shell/dom.js";
import { counted } from "../shell/format.js";
import { fileButtons } from "../shell/saving.js";

/** As the server takes them back. */
export const asSent = (entries) => entries.map(({ thing, kind }) => ({ ...thing, ...(kind === "confirmed" && { confirmed: true, match: 1 }) }));

export class Downloads {
  #element;
  #count = h("strong");
  #withDoubtful = h("input", { type: "checkbox", onchange: () => this.show(...this.#shown) });
  #switch = h("label.check", null, this.#withDoubtful, "With the doubtful");
  #buttons;
  #shown;

  constructor(element, onFailure) {
    this.#element = element;
    this.#buttons = fileButtons("find/download", () => this.#body(), onFailure);
    put(element, this.#count, this.#switch, this.#buttons);
  }

  /** With `polygons`, the file has a row for each of those. */
  show(finding, lists, polygons) {
    this.#shown = [finding, lists, polygons];
    const { found, doubtful } = lists;
    // A layer that lacks some ground would look whole.
    this.#element.hidden = !finding.shown?.isWhole || !(polygons || found.length + doubtful.length);
    this.#switch.hidden = Boolean(polygons) || !doubtful.length;
    put(this.#count, polygons ? counted(polygons.count, "polygon") : counted(found.length + this.#withDoubtful.checked * doubtful.length, "thing"));
  }

  async #body() {
    await this.#shown[0].reviewed();
    const [{ asked, shown, standing, filter, lesson }, { found, doubtful }, polygons] = this.#shown;
    return {
      things: asSent(found.concat(doubtful)),
      with_doubtful: this.#withDoubtful.checked && !polygons,
      extended: shown.isOfAreas,
      searched: shown.searched,
      ground: await shown.ground(),
      estimate: standing.estimate,
      notes: shown.notes,
      filter,
      by: polygons?.layer,
      layer: { query: lesson.words || "things", coloured_by: "match", settings: asked.finder ? { finder: finderName(asked.finder) } : {} },
    };
  }
}
