// One drawn square, and a person's corrections to the things that are listed in it.

import { randomName } from "../finder/lesson.js";
import { outlineOf } from "../find/cards.js";
import { ringsOf } from "../map/geometry.js";

// H hides the outlines, and Z undoes. I, L and O look like digits.
const KEYS = "123456789abcdefgjkmnpqrstuvwxy";
const NOMINAL_SHARE = 1 / 16;

export class Square {
  /** Each is `{thing, rings, middle, key, origin, isCounted}`. Its origin is "listed", "doubtful" or "added". */
  items;
  #undoings = [];

  /** `drawn` is as `/sample` gave it, and `known` gives the page's own thing for an id. */
  constructor(drawn, known) {
    const { things, doubtful, beside, ...place } = drawn;
    this.place = place;
    const inReadingOrder = (items) => items.sort((one, other) => this.#band(one) - this.#band(other) || one.middle[0] - other.middle[0]);
    this.items = [[things, "listed"], [doubtful, "doubtful"]].flatMap(([own, origin]) => inReadingOrder(own.map(({ id }) => this.#itemOf(known(id), origin))));
    this.items.forEach((item, index) => (item.key = KEYS[index]));
  }

  get count() {
    return this.items.filter(({ isCounted }) => isCounted).length;
  }

  get canUndo() {
    return this.#undoings.length > 0;
  }

  holds([x, y]) {
    const { box } = this.place;
    return x >= box.x && y >= box.y && x < box.x + box.width && y < box.y + box.height;
  }

  /** What the user added goes altogether. */
  toggle(item) {
    if (item.origin === "added") return this.#setItems(this.items.filter((each) => each !== item));
    this.#setItems(this.items.map((each) => (each === item ? { ...item, isCounted: !item.isCounted } : each)));
  }

  /** At a point, or with the `[width, height]` of a box round it. */
  add([x, y], size) {
    const { source, item, time, box: own } = this.place;
    const side = NOMINAL_SHARE * Math.max(own.width, own.height);
    const [width, height] = size ?? [side, side];
    const box = { x: x - width / 2, y: y - height / 2, width, height };
    const thing = { id: randomName(), source, item, time, x, y, box, match: 1, tile_side: own.width, isAdded: true, isDragged: Boolean(size) };
    this.#setItems([...this.items, this.#itemOf(thing, "added")]);
  }

  undo() {
    this.items = this.#undoings.pop() ?? this.items;
  }

  /** As a step of a lesson. A later answer outweighs an earlier one, so what was drawn over a wrong thing stays. */
  step() {
    const wrong = this.items.filter(({ origin, isCounted }) => origin === "listed" && !isCounted);
    const right = this.items.filter(({ thing, isCounted }) => isCounted && !thing.confirmed);
    return { square: this.place, answers: [[wrong, "no"], [right, "yes"]].flatMap(([items, answer]) => items.map(({ thing }) => ({ thing, answer }))) };
  }

  #setItems(items) {
    this.#undoings.push(this.items);
    this.items = items;
  }

  #band({ middle: [, y] }) {
    return Math.floor((4 * (y - this.place.box.y)) / this.place.box.height);
  }

  /** A thing can have been seen best in another sheet that overlaps this one. */
  #itemOf(thing, origin) {
    const isOwn = thing.source === this.place.source || !thing.footprint || !this.place.footprint;
    const rings = isOwn ? ringsOf(outlineOf(thing)) : ringsOf(thing.footprint).map((ring) => ring.map((point) => this.#inPixels(point)));
    return { thing, rings, middle: isOwn ? [thing.x, thing.y] : this.#inPixels([thing.longitude, thing.latitude]), origin, isCounted: origin !== "doubtful" };
  }

  /** A square's footprint starts at its top left corner, and goes on to the bottom left. */
  #inPixels(point) {
    const { box, footprint: { coordinates: [[corner, below, , beside]] } } = this.place;
    const [right, down, own] = [beside, below, point].map(([x, y]) => [x - corner[0], y - corner[1]]);
    const cross = (one, other) => one[0] * other[1] - one[1] * other[0];
    return [box.x + (box.width * cross(own, down)) / cross(right, down), box.y + (box.height * cross(right, own)) / cross(right, down)];
  }
}
