// A divider to drag between two dates. It is a slider underneath, so keys, touch and screen readers all work it.

import { h, put } from "../shell/dom.js";

export class Swipe {
  #slider = h("input", { type: "range", min: 0, max: 100, step: "any", value: 50, "aria-label": "Swipe between before and after" });
  #names = [h("span.was"), h("span.is")];
  element = h("div.swipe", null, h("div.divider", null, this.#names), this.#slider);

  /** `onMove` is called whenever `share` changes. */
  constructor(onMove) {
    const moved = () => {
      this.element.style.setProperty("--share", this.share);
      this.#slider.ariaValueText = `${Math.round(100 * this.share)}% before`;
      onMove();
    };
    this.#slider.addEventListener("input", moved);
    queueMicrotask(moved);
  }

  /** How much of the width shows the earlier date. */
  get share() {
    return this.#slider.valueAsNumber / 100;
  }

  name(...names) {
    this.#names.forEach((label, index) => put(label, names[index]));
  }
}
