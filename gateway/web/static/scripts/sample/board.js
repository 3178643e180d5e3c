// The picture of a square, on which a click takes a thing away or adds one, and a drag draws one.

import { outlineOf } from "../find/cards.js";
import { ringsOf, shapeOfBox, sidesOf } from "../map/geometry.js";
import { patientCall } from "../shell/api.js";
import { put, svg } from "../shell/dom.js";
import { parameters } from "../shell/narrowing.js";

// How much of the surroundings shows on each side, as a share of the square, and at least in the source's pixels.
const MARGIN = 0.12;
const LEAST_MARGIN = 40;
const PIXELS = 1280;
const LEAST_DRAG_PIXELS = 8;
const KEY_PIXELS = 10;
const pictures = new WeakMap();

const pathOf = (rings) => rings.map((ring) => `M${ring.join("L")}Z`).join("");

function viewOf({ x, y, width, height }) {
  const longer = Math.max(width, height);
  const side = Math.round(longer + 2 * Math.max(MARGIN * longer, LEAST_MARGIN));
  return { x: Math.round(x + (width - side) / 2), y: Math.round(y + (height - side) / 2), side };
}

/** Starts to fetch it, so that it is there when its turn comes. */
export function pictureFor(square) {
  if (!pictures.has(square)) {
    pictures.set(square, patientCall(`close-up?${parameters({ item: square.place.item, ...viewOf(square.place.box), pixels: PIXELS })}`).catch(() => null));
  }
  return pictures.get(square);
}

export class Board {
  element = svg("svg", { class: "board", role: "group", "aria-label": "The square and its things" });
  #image = svg("image", { preserveAspectRatio: "none" });
  #marks = svg("g", { class: "marks" });
  #frame = svg("g", { class: "frame" });
  #sketch = svg("path", { class: "sketch" });
  #square = null;
  #others = [];
  #press = null;
  #onEdit;

  /** `onEdit` hears of each correction, and is given a hint if a click could not be one. */
  constructor(onEdit) {
    this.#onEdit = onEdit;
    put(this.element, this.#image, this.#frame, this.#marks, this.#sketch);
    this.element.addEventListener("pointerdown", (event) => {
      if (event.button || !this.isDrawn) return;
      this.#press = { event, item: this.#square.items[event.target.closest("[data-at]")?.dataset.at] };
      this.element.setPointerCapture(event.pointerId);
    });
    this.element.addEventListener("pointermove", (event) => {
      const box = this.#press && this.#dragged(event);
      this.#sketch.setAttribute("d", box ? pathOf(ringsOf(shapeOfBox(box))) : "");
    });
    this.element.addEventListener("pointercancel", () => (this.#press = null));
    this.element.addEventListener("pointerup", (event) => {
      const box = this.#press && this.#dragged(event);
      if (!box) return;
      this.#press = null;
      this.#sketch.setAttribute("d", "");
      this.#add([box.x + box.width / 2, box.y + box.height / 2], [box.width, box.height]);
    });
    this.element.addEventListener("click", (event) => {
      const press = this.#press;
      this.#press = null;
      // The second half of a double click would take back what the first did.
      if (!press || event.detail > 1) return;
      if (!press.item) return this.#add(this.#pointOf(press.event));
      this.#square.toggle(press.item);
      onEdit();
    });
    new ResizeObserver(() => this.#square && this.show(this.#square, this.#others)).observe(this.element);
  }

  get isDrawn() {
    return this.element.matches(".drawn");
  }

  /** `others` are things that may reach in from other squares. */
  show(square, others) {
    const { x, y, side } = viewOf(square.place.box);
    if (square !== this.#square) this.#turnTo(square, { x, y, side });
    this.#others = others;
    const isBeside = (thing) => thing.source === square.place.source && !square.holds([thing.x, thing.y]) && Math.max(Math.abs(thing.x - x - side / 2), Math.abs(thing.y - y - side / 2)) < side;
    const scale = side / (Math.min(this.element.clientWidth, this.element.clientHeight) || PIXELS);
    put(this.#marks,
      svg("path", { class: "beside", d: pathOf(others.filter(isBeside).flatMap((thing) => ringsOf(outlineOf(thing)))) }),
      square.items.map((item, at) => shapeOf(item, at, scale)),
      square.items.map((item, at) => item.key && keyOf(item, at, scale, { x, y })));
  }

  async #turnTo(square, { x, y, side }) {
    [this.#square, this.#press] = [square, null];
    const inner = pathOf(ringsOf(shapeOfBox(square.place.box)));
    this.element.setAttribute("viewBox", `${x} ${y} ${side} ${side}`);
    this.element.classList.remove("drawn");
    put(this.#frame, svg("path", { class: "veil", d: inner + pathOf(ringsOf(shapeOfBox({ x, y, width: side, height: side }, side))) }), svg("path", { class: "border", d: inner }));
    const picture = await pictureFor(square);
    if (square !== this.#square) return;
    if (!picture) return this.#onEdit("This square's imagery is no longer in the archive. Close this, and find again.");
    for (const entry of Object.entries({ ...picture.window, href: `data:image/jpeg;base64,${picture.jpeg}` })) this.#image.setAttribute(...entry);
    await this.#image.decode().catch(() => {});
    if (square === this.#square) this.element.classList.add("drawn");
  }

  #pointOf({ clientX, clientY }) {
    const { x, y } = new DOMPoint(clientX, clientY).matrixTransform(this.element.getScreenCTM().inverse());
    return [x, y];
  }

  /** Null while it is still a click. */
  #dragged(event) {
    const start = this.#press.event;
    if (Math.hypot(event.clientX - start.clientX, event.clientY - start.clientY) < LEAST_DRAG_PIXELS) return null;
    const [left, top, right, bottom] = sidesOf([start, event].map((each) => this.#pointOf(each)));
    return { x: left, y: top, width: Math.max(right - left, 2), height: Math.max(bottom - top, 2) };
  }

  #add(point, size) {
    const middle = point.map((value) => Math.round(10 * value) / 10);
    if (!this.#square.holds(middle)) return this.#onEdit("Its middle is outside the square, so it belongs to another.");
    this.#square.add(middle, size);
    this.#onEdit();
  }
}

const stateOf = ({ origin, isCounted }) => (origin === "listed" ? (isCounted ? "kept" : "removed") : isCounted ? "added" : "doubtful");

function shapeOf(item, at, scale) {
  const { thing, rings, middle: [x, y] } = item;
  const radius = KEY_PIXELS * scale;
  const isPoint = thing.isAdded && !thing.isDragged;
  const d = isPoint ? `M${x - radius} ${y}a${radius} ${radius} 0 1 0 0-0.001` : pathOf(rings);
  const cross = `M${x - radius / 2} ${y - radius / 2}l${radius} ${radius}m0 ${-radius}l${-radius} ${radius}`;
  return svg("g", { class: "thing", "data-at": at, "data-state": stateOf(item) },
    ["edge", "line"].map((part) => svg("path", { class: part, d: d + (stateOf(item) === "removed" ? cross : "") })),
    // Where it reaches over the border, its middle says whose it is.
    stateOf(item) !== "removed" && svg("circle", { cx: x, cy: y, r: 2 * scale }));
}

/** At the outline's top left, clear of what it shows and within the `view`. */
function keyOf(item, at, scale, view) {
  const [x, y] = item.rings[0].reduce((best, point) => (point[0] + point[1] < best[0] + best[1] ? point : best));
  const inset = 2 * KEY_PIXELS * scale;
  const place = `translate(${Math.max(x, view.x + inset)} ${Math.max(y, view.y + inset)}) scale(${scale}) translate(-7 -7)`;
  return svg("g", { class: "key", "data-at": at, "data-state": stateOf(item), transform: place, role: "checkbox", "aria-checked": String(item.isCounted), "aria-label": `Thing ${item.key}` },
    svg("circle", { r: KEY_PIXELS - 1 }), svg("text", null, item.key.toUpperCase()));
}
