// Things or changes as a grid, a page at a time, so that it is as quick with thousands as with ten.

import { h, put } from "./dom.js";

const PAGE = 48;
const PLACEHOLDERS = 12;

/** Arrows move between the cards of a grid. */
export function moveFocus(event, grid) {
  const columns = getComputedStyle(grid).gridTemplateColumns.split(" ").length;
  const step = { ArrowLeft: -1, ArrowRight: 1, ArrowUp: -columns, ArrowDown: columns }[event.key];
  const cards = [...grid.children];
  const next = step && !event.altKey && !event.metaKey && cards[cards.indexOf(event.target.closest("li")) + step];
  if (!next) return;
  event.preventDefault();
  next.firstChild.focus();
}

/** A grid is one stop for the Tab key, however long it is. That stop is `card`. */
export function stopTabAt(card, grid) {
  for (const each of grid.children) {
    for (const control of each.querySelectorAll(":scope > :is(a, button), .refine button")) control.tabIndex = each === card ? 0 : -1;
  }
}

export class Gallery {
  #grid = h("ol");
  #range = h("span.faint");
  #turns = [[-1, "Previous"], [1, "Next"]].map(([by, name]) => h("button", { onclick: () => this.#turn(by) }, name));
  #pager = h("div.pager", null, this.#turns[0], this.#range, this.#turns[1]);
  #entries = [];
  #start = 0;
  #chosen = null;
  #options;

  /**
   * `card(entry)` gives `{label, content, extras}`. `onChoose(entry, isPressed)` is told of the card that gets the focus
   * or a click, and `onPoint` of the one under the pointer, or null.
   */
  constructor(element, options) {
    this.#options = options;
    this.#grid.addEventListener("keydown", (event) => moveFocus(event, this.#grid));
    put(element, this.#grid, this.#pager);
  }

  /** The index of the entry whose card has the keyboard's focus, or null. */
  get focusedAt() {
    const position = [...this.#grid.children].findIndex((card) => card.querySelector(":focus-visible"));
    return position < 0 ? null : this.#start + position;
  }

  focusAt(index) {
    this.#cardAt(index).firstChild.focus({ focusVisible: true });
  }

  /** It keeps its page, unless the entries are `anew`. */
  show(entries, { anew = false, isLoading = false } = {}) {
    this.#entries = entries;
    this.#start = anew ? 0 : Math.min(this.#start, PAGE * Math.max(0, Math.ceil(entries.length / PAGE) - 1));
    this.#draw();
    if (isLoading && !entries.length) put(this.#grid, Array.from({ length: PLACEHOLDERS }, () => h("li.placeholder")));
  }

  /** Marks an entry's card. It can `turn` to its page, and to `reveal` it is also to scroll to it. */
  mark(entry, { turn = false, reveal = false } = {}) {
    this.#chosen = entry;
    const index = this.#entries.indexOf(entry);
    if (turn && index >= 0) this.#cardAt(index);
    if (reveal && index >= 0) this.#cardAt(index).scrollIntoView({ block: "nearest" });
    [...this.#grid.children].forEach((card, position) => card.classList.toggle("chosen", this.#start + position === index));
    this.#placeTabStop();
  }

  #placeTabStop() {
    stopTabAt(this.#grid.querySelector(".chosen") ?? this.#grid.firstChild, this.#grid);
  }

  #cardAt(index) {
    const start = index - (index % PAGE);
    if (start !== this.#start) {
      this.#start = start;
      this.#draw();
    }
    return this.#grid.children[index - start];
  }

  #turn(by) {
    this.#start += by * PAGE;
    this.#draw();
    this.#grid.firstChild.scrollIntoView({ block: "nearest" });
  }

  #draw() {
    const { card, onChoose, onPoint } = this.#options;
    const [total, end] = [this.#entries.length, Math.min(this.#start + PAGE, this.#entries.length)];
    onPoint(null);
    put(this.#grid, this.#entries.slice(this.#start, end).map((entry) => {
      const { label, content, extras } = card(entry);
      const onfocus = ({ target }) => target.matches(":focus-visible") && onChoose(entry, false);
      return h(entry === this.#chosen ? "li.chosen" : "li", { "data-kind": entry.kind, onpointerenter: () => onPoint(entry), onpointerleave: () => onPoint(null) },
        h("button.face", { "aria-label": label, onfocus, onclick: () => onChoose(entry, true) }, content), extras);
    }));
    this.#placeTabStop();
    this.#pager.hidden = total <= PAGE;
    this.#range.textContent = `${(this.#start + 1).toLocaleString("en")} to ${end.toLocaleString("en")} of ${total.toLocaleString("en")}`;
    this.#turns[0].disabled = !this.#start;
    this.#turns[1].disabled = end === total;
  }
}
