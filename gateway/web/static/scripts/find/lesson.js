// What the user has answered for some words or an opened finder, and the finder that this teaches.

import { call, Failure } from "../shell/api.js";
import { ringsOf } from "../map/geometry.js";
import { stored } from "../shell/session.js";
import { openedFinder } from "./finder-files.js";
import { isSamePlace, placeOf } from "./places.js";

const PREFIX = "skycaption-answers-";
const MOST_VERTICES = 1000;
const lessons = new Map();

/** Answers stay with their words for as long as the tab is open. */
export function lessonFor({ q, finder }) {
  const key = PREFIX + (finder ? `finder:${finder}` : `words:${q.toLowerCase()}`);
  if (!lessons.has(key)) lessons.set(key, new Lesson(key, q, finder));
  return lessons.get(key);
}

class Lesson {
  /** Each `{thing, yes}` as it was given, for undoing. */
  history;
  /** Those that no later one replaced. */
  answers;
  /** The opened finder's own marks. The server says which things they confirm. */
  earlier;
  #key;
  #words;
  #isMissing;
  #opened;
  #taught = null;

  constructor(key, words, finder) {
    this.#key = key;
    this.#words = words;
    this.#opened = finder ? openedFinder(finder) : null;
    this.#isMissing = Boolean(finder) && !this.#opened;
    this.earlier = (this.#opened?.lessons ?? []).flatMap(({ marks }) => marks);
    this.#set(stored(() => JSON.parse(sessionStorage.getItem(key))) ?? []);
  }

  get hasFinder() {
    return Boolean(this.#opened) || this.answers.some(({ yes }) => yes);
  }

  add(thing, yes) {
    this.#set([...this.history, { thing, yes }]);
  }

  /** Gives the answer that it took back. */
  undo() {
    const last = this.history.at(-1);
    this.#set(this.history.slice(0, -1));
    return last;
  }

  forget() {
    this.#set([]);
  }

  /** `{finder, quality}`. There is no finder until something is a "yes". */
  async taught(signal) {
    if (this.#isMissing) throw new Failure("MISSING_FINDER", "A finder stays in the tab that it was opened in. Open its file here, or remove it above.");
    const { answers } = this;
    if (!answers.length || !this.hasFinder) return { finder: this.#opened, quality: null };
    if (this.#taught?.answers === answers) return this.#taught;
    // Always from the start, so that an undone answer leaves no trace.
    const body = { text: this.#opened ? "" : this.#words, finder: this.#opened, marks: answers.map(markOf), questions: 0 };
    return (this.#taught = { ...(await call("v1/teach", { body, signal })), answers });
  }

  #set(history) {
    this.history = history;
    const places = history.map(({ thing }) => placeOf(thing));
    this.answers = history.filter(({ yes }, index) =>
      !places.some((later, at) => at > index && isSamePlace(places[index], later, !yes || !history[at].yes)));
    stored(() => (history.length ? sessionStorage.setItem(this.#key, JSON.stringify(history)) : sessionStorage.removeItem(this.#key)));
  }
}

/** An answer for an area holds for all of it, and a "yes" for an object keeps the box that was shown. */
function markOf({ yes, thing: { source, x, y, box, outline, footprint, approximate, isArea } }) {
  if (yes && outline && !isArea) return { answer: "yes", source, x, y, width: box.width, height: box.height };
  const isShape = isArea && footprint && !approximate && ringsOf(footprint).flat().length <= MOST_VERTICES;
  return { answer: yes ? "yes" : "no", source, ...(isShape ? { geometry: footprint } : { x, y }) };
}
