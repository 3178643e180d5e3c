// A polygon layer that the user has dropped on the page, and what was found in each polygon.

import { call, Failure } from "../shell/api.js";
import { h, put } from "../shell/dom.js";
import { counted } from "../shell/format.js";
import { failureNotice } from "../shell/notice.js";
import { encoded } from "./layer-files.js";
import { ordered, table } from "./table.js";

const ROWS = 100;

export class Zones {
  /** Its files and the layer's name in them, as the server takes them. Null with no layer. */
  layer = null;
  #read = null;
  /** `{key, reply}` or `{key, failure}`, where the key stands for the things that were counted. */
  #counted = null;
  #isCounting = false;
  #rows = ROWS;
  #drawn = null;
  #map = null;
  #element;
  #options;

  constructor(element, options) {
    this.#element = element;
    this.#options = options;
  }

  get count() {
    return this.#read?.polygons.length ?? 0;
  }

  /** False if it cannot be used. */
  async open(files) {
    return this.#take(async () => ({ files: await encoded(files), name: "" }));
  }

  /** `things` are those of the `run` as the answers have left them. They are counted only while the table `isOpen`. */
  show(isOpen, run, things) {
    this.#element.hidden = !isOpen;
    if (!isOpen) return;
    const key = run?.isWhole ? JSON.stringify([run.searched, things.map(({ id, match, square_metres: area }) => [id, match, area])]) : null;
    if (key && key !== this.#counted?.key && !this.#isCounting) this.#count(key, run, things);
    const counts = key && this.#counted;
    this.#element.ariaBusy = this.#isCounting;
    const looks = [this.#read, counts, this.#rows];
    if (looks.every((each, at) => each === this.#drawn?.[at])) return;
    this.#drawn = looks;
    put(this.#element, this.#heading(), counts ? this.#results(counts, run) : h("p.faint", null, key ? "Counting…" : "The table comes once all the ground is searched."));
  }

  draw(map, isShown) {
    this.#map = map;
    map?.polygons.show(isShown ? this.#read?.polygons : null);
  }

  async #take(make) {
    try {
      const layer = await make();
      const read = await call("polygons", { body: layer });
      [this.layer, this.#read, this.#counted, this.#rows] = [{ ...layer, name: read.layer }, read, null, ROWS];
    } catch (error) {
      this.#options.onFailure(error.reason === "INVALID_INPUT" ? new Failure("BAD_LAYER", error.message) : error);
      return false;
    }
    this.#options.onChange();
    return true;
  }

  async #count(key, run, things) {
    const { layer } = this;
    this.#isCounting = true;
    const ask = async () => call("polygons/table", { body: { by: layer, things: things.map((thing) => ({ ...thing, outline: null })), extended: run.isOfAreas, ground: await run.ground() } });
    const outcome = await ask().then((reply) => ({ reply }), (failure) => ({ failure }));
    this.#isCounting = false;
    if (layer === this.layer) this.#counted = { key, ...outcome };
    this.#options.onChange();
  }

  #heading() {
    const { file, layer, layers } = this.#read;
    const choose = ({ target }) => this.#take(async () => ({ ...this.layer, name: target.value }));
    const remove = () => {
      this.layer = this.#read = this.#counted = null;
      this.#options.onChange();
    };
    return h("header", null, h("h2", null, file),
      layers.length > 1 && h("select", { "aria-label": "Layer", onchange: choose }, layers.map((name) => h("option", { selected: name === layer }, name))),
      h("button.quiet", { "aria-label": `Remove: ${file}`, onclick: remove }, "Remove"));
  }

  #results({ reply, failure }, run) {
    const again = (change) => () => {
      change();
      this.#options.onChange();
    };
    if (failure) return failureNotice(failure, again(() => (this.#counted = null)), "These polygons cannot be counted");
    const positions = ordered(reply.zones, run.isOfAreas);
    return [
      h("p", null, `${reply.filled.toLocaleString("en")} of ${counted(this.count, "polygon")} ${reply.filled === 1 ? "has" : "have"} some. `, h("span.faint", null, reply.notes.join(" "))),
      h("div.rows", null, table(this.#read, reply, positions.slice(0, this.#rows), (at) => this.#choose(at))),
      positions.length > this.#rows && h("button", { onclick: again(() => (this.#rows += 5 * ROWS)) }, "Show more rows"),
    ];
  }

  #choose(at) {
    for (const row of this.#element.querySelectorAll("tbody tr")) row.classList.toggle("chosen", row.dataset.at === String(at));
    this.#map?.unfold(true);
    this.#map?.polygons.goTo(at);
  }
}
