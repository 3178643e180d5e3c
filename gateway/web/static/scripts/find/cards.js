// The grid of things. While the pointer or the focus is in it, no card moves or goes.

import { guarded } from "../finder/guard.js";
import { shapeOfBox } from "../map/geometry.js";
import { closeUp, viewOf } from "../shell/close-ups.js";
import { h } from "../shell/dom.js";
import { chance, extent } from "../shell/format.js";
import { Gallery } from "../shell/gallery.js";

const LEAST_SHARE_OF_TILE = 0.36;
const VERDICTS = { confirmed: "✓ Yes", rejected: "✕ No", duplicate: "Same one", glimpsed: "First look" };

export const outlineOf = (thing) => thing.outline ?? shapeOfBox(thing.box);

export const sizeOf = ({ outline, square_metres: area }) => (outline && area ? extent(area) : null);

export function pictureOf(thing, isLarge = false) {
  const outline = outlineOf(thing);
  const view = viewOf(outline, thing.isArea ? 1.2 : isLarge ? 3 : 2, (isLarge ? 1.5 : 1) * LEAST_SHARE_OF_TILE * thing.tile_side);
  return closeUp({ item: thing.item, view, outline, isLarge });
}

const looksOf = ({ thing, kind }) => `${thing.id} ${kind} ${Boolean(thing.outline)}`;

export class Cards {
  #element;
  #gallery;
  #entries = [];
  #drawn = null;
  #wanted = null;
  #isPressed = false;

  /** `onAnswer(entry, answer)` hears of a card's own buttons. The other options are the gallery's. */
  constructor(element, { onAnswer, ...options }) {
    this.#element = element;
    this.#gallery = new Gallery(element, { card: (entry) => card(entry, onAnswer), ...options });
    const release = () => setTimeout(() => this.#wanted && this.show(...this.#wanted));
    for (const name of ["pointerleave", "focusout"]) element.addEventListener(name, release);
    // A card that is drawn anew between the press and the release would lose the click.
    element.addEventListener("pointerdown", () => (this.#isPressed = true));
    for (const name of ["pointerup", "pointercancel"]) {
      addEventListener(name, () => {
        if (this.#isPressed) release();
        this.#isPressed = false;
      });
    }
  }

  get hasFocus() {
    return this.#gallery.focusedAt !== null;
  }

  /** `byId` has the entries of all the lists. `list` names what is shown: another name starts afresh. */
  show(entries, byId, list, isLoading) {
    const anew = list !== this.#wanted?.[2];
    this.#wanted = [entries, byId, list, isLoading];
    if (this.#isPressed && !anew) return;
    const focus = this.#gallery.focusedAt;
    const isHeld = !anew && (focus !== null || (matchMedia("(hover: hover)").matches && this.#element.querySelector("ol:hover")));
    const held = isHeld ? this.#entries.map((entry) => byId.get(entry.thing.id) ?? entry) : [];
    const ids = new Set(held.map(({ thing }) => thing.id));
    // The next run has the same things under other ids, so they wait until the hand has gone.
    const isReplaced = held.some(({ thing }) => !byId.has(thing.id));
    const all = held.concat(isReplaced ? [] : entries.filter(({ thing }) => !ids.has(thing.id)));
    const looks = [list, isLoading, ...all.map(looksOf)].join();
    if (looks === this.#drawn) return;
    [this.#entries, this.#drawn] = [all, looks];
    this.#gallery.show(all, { anew, isLoading });
    if (focus !== null && !anew) this.#gallery.focusAt(focus);
  }

  mark(entry, options) {
    this.#gallery.mark(this.#entries.find(({ thing }) => thing.id === entry?.thing.id) ?? null, options);
  }

  /** Takes the keyboard's focus on to the next card. */
  step() {
    const next = this.#gallery.focusedAt + 1;
    if (next < this.#entries.length) this.#gallery.focusAt(next);
  }
}

function card(entry, onAnswer) {
  const { thing, kind } = entry;
  const verdict = VERDICTS[kind] ?? chance(thing.match);
  const quick = (answer, sign, name, isGiven) =>
    h("button", { tabindex: -1, "aria-label": name, title: name, disabled: isGiven, onclick: guarded(() => onAnswer(entry, answer)) }, sign);
  return {
    label: VERDICTS[kind] ? kind : `${kind}, ${verdict} likely`,
    content: [pictureOf(thing), h("span.badge", null, verdict), sizeOf(thing) && h("span.badge.size", null, sizeOf(thing))],
    extras: h("span.quick", null, quick("yes", "✓", "This is one", kind === "confirmed"), quick("no", "✕", "This is not one", kind === "rejected")),
  };
}
