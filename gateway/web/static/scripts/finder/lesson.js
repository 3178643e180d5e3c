// The finder being worked on: some words or an opened file, the answers given since, and what was learnt from them.

import { call, Failure } from "../shell/api.js";
import { nameFor, save } from "../shell/saving.js";
import { marksOf } from "./marks.js";
import { read, write } from "./storage.js";

// Undoing an answer then often needs no new teaching.
const REMEMBERED = 4;

export const randomName = () => crypto.getRandomValues(new Uint32Array(2)).join("-");

/** How many steps two histories start with in common. */
export function shared(one, other) {
  const index = one.findIndex(({ id }, at) => id !== other[at]?.id);
  return index < 0 ? one.length : index;
}

/** It sends "change" when its answers, its sample or what it has learnt change, in this tab or another. */
export class Lesson extends EventTarget {
  /** It goes up with each change. */
  version = 0;
  /** False if the browser refused to keep the answers. */
  isStored = true;
  #record;
  /** Each is `{finder, quality, history}`. The first is the opened file, or no finder at all. */
  #states = null;
  #teaching = Promise.resolve();

  /** `name` is that of the opened file, if any. */
  constructor(record) {
    super();
    this.#record = { words: "", name: null, history: [], drawn: null, isSaved: true, ...record };
  }

  get key() {
    return this.#record.key;
  }

  get words() {
    return this.#record.words;
  }

  get name() {
    return this.#record.name;
  }

  get time() {
    return this.#record.time;
  }

  /** Its steps, the earliest first. Each has `answers` of `{thing, answer}`, and perhaps a `square` that they check. */
  get history() {
    return this.#record.history;
  }

  /** Whether it has answers or a sample that no saved file has. */
  get isUnsaved() {
    return !this.#record.isSaved;
  }

  get hasSample() {
    return Boolean(this.#record.drawn);
  }

  /** `answer` is "yes", "no" or "duplicate". The thing needs `source`, `x` and `y`, and may have its `outline`. */
  answer(thing, answer) {
    return this.add({ answers: [{ thing, answer }] });
  }

  add(step) {
    this.#change({ history: [...this.history, { ...step, id: randomName() }] });
    return this.history.at(-1);
  }

  /** Gives the step that it took back. */
  undo() {
    const last = this.history.at(-1);
    if (last) this.#change({ history: this.history.slice(0, -1) });
    return last;
  }

  forget() {
    this.#change({ history: [], drawn: null });
  }

  /** How the answers stand, as the server's `/review` tells it. It needs no teaching, so it is quick. */
  async review(asked, signal) {
    const { history, version } = this;
    return { ...(await call("v1/review", { body: { ...asked, ...(await this.#asSent(history)) }, signal })), history, version };
  }

  /** Gives squares to check. The draw becomes a part of the finder. */
  async draw(asked) {
    const { finder: { lessons, learnt, ...drawn }, squares } = await call("v1/sample", { body: { ...asked, ...(await this.#asSent(this.history)) } });
    if (JSON.stringify(drawn) !== JSON.stringify(this.#record.drawn)) this.#change({ drawn });
    return squares;
  }

  /** `{finder, quality, history}`: the best that needs no waiting, and the steps that it knows. With no finder, go by the words. */
  async ready(history = this.history) {
    const known = (await this.#load()).filter((state) => shared(state.history, history) === state.history.length);
    return known.reduce((best, state) => (state.history.length >= best.history.length ? state : best));
  }

  /** The same, once it has learnt from all the answers, which takes a while. It learns nothing until there is a "yes". */
  taught(filter) {
    return (this.#teaching = this.#teaching.catch(() => {}).then(() => this.#teach(filter)));
  }

  /** Gives the user the file that `skycaption find --finder` takes. */
  async save(filter) {
    const { history, drawn } = this.#record;
    const state = await this.taught(filter);
    const isWhole = shared(history, state.history) === history.length;
    // Without a "yes" nothing was learnt, and the marks are still to be written in.
    const { finder } = isWhole ? { finder: this.#withSample(state.finder) } : await call("v1/teach", { body: { ...(await this.#asSent(history)), questions: 0 } });
    save(new Blob([`${JSON.stringify(finder)}\n`]), this.name ?? `${nameFor(this.words, "things")}.finder`);
    if (history === this.history && drawn === this.#record.drawn) this.#change({}, true);
  }

  /** Starts from an opened file. */
  async open(finder) {
    this.#states = Promise.resolve([{ finder, quality: null, history: [] }]);
    await write("finders", this.key, finder);
    this.#change({}, true);
  }

  /** Removes all that the browser keeps of it. */
  async erase() {
    this.takeOver(null);
    await Promise.all([write("answers", this.key, null), write("finders", this.key, null), write("finders", this.#learntKey, null)]);
  }

  /** Takes the record that another tab wrote. */
  takeOver(record) {
    this.#record = record ?? { key: this.key, words: this.words, name: null, history: [], drawn: null, isSaved: true };
    this.#tell();
  }

  get #learntKey() {
    return `learnt:${this.key}`;
  }

  #load() {
    return (this.#states ??= Promise.all([read("finders", this.key), read("finders", this.#learntKey)]).then(([finder = null, learnt]) => {
      if (!finder && this.key.startsWith("finder:")) throw new Failure("MISSING_FINDER", "A finder stays in the browser that it was opened in. Open its file here, or remove it above.");
      return [{ finder, quality: null, history: [] }, ...(learnt ? [learnt] : [])];
    }));
  }

  async #asSent(history) {
    const state = await this.ready(history);
    const finder = this.#withSample(state.finder);
    return { text: finder ? "" : this.words, finder, marks: marksOf(history.slice(state.history.length)) };
  }

  #withSample(finder) {
    const { drawn } = this.#record;
    return drawn ? { ...drawn, ...finder, samples: drawn.samples } : finder;
  }

  async #teach(filter) {
    const standing = await this.review({ filter });
    const history = standing.yes ? standing.history : [];
    const state = await this.ready(history);
    if (state.history.length === history.length && !standing.needs_teaching) return state;
    const { finder, quality } = await call("v1/teach", { body: { ...(await this.#asSent(history)), questions: 0 } });
    const [states, learnt] = [await this.#load(), { finder: { ...finder, samples: state.finder?.samples }, quality, history }];
    states.push(learnt);
    states.splice(1, states.length - 1 - REMEMBERED);
    await write("finders", this.#learntKey, learnt);
    this.#tell();
    return learnt;
  }

  #change(changes, isSaved = false) {
    const record = { ...this.#record, ...changes, time: Date.now() };
    this.#record = { ...record, isSaved: isSaved || !(record.history.length || record.drawn) };
    write("answers", this.key, this.#record).then((isStored) => {
      if (isStored === this.isStored) return;
      this.isStored = isStored;
      this.#tell();
    });
    this.#tell();
  }

  #tell() {
    this.version++;
    this.dispatchEvent(new Event("change"));
  }
}
