// One pass over the ground with one finder, a page at a time: first a quick look, and then the detector.

import { call } from "../shell/api.js";
import { leftOut } from "../shell/format.js";

/** A reply's things, each with what the reply says of it elsewhere. */
export function thingsIn(reply, list, more) {
  return reply[list].map((thing) => ({ ...thing, tile_side: reply.tile_sides[thing.item], ...more }));
}

// The first look is only something to see meanwhile. If it is sure of nothing, it shows its likeliest places.
const FAINTEST_GLIMPSE = 0.05;
const ENOUGH_GLIMPSES = 5000;

export class Run {
  /** The detector's, the doubtful ones too. */
  things = [];
  /** The first look's, on ground that the detector has not come to. */
  glimpses = [];
  notes = [];
  searched = null;
  isOfAreas = false;
  /** The share of the ground that the detector has been over. */
  done = 0;
  isWhole = false;
  #body;
  #seconds = 0;
  #ground = null;

  /** The finder was taught the steps of `history`. */
  constructor({ finder, quality, history }, words, filter, { hasFirstLook }) {
    Object.assign(this, { finder, quality, history });
    // The estimate comes from `/review`, which knows the latest answers.
    this.#body = { text: finder ? "" : words, finder: finder && { ...finder, samples: [] }, filter, quick: hasFirstLook };
  }

  /** Null until there is something to go by. */
  get secondsLeft() {
    return this.done ? (this.#seconds * (1 - this.done)) / this.done : null;
  }

  /** The next page's `things`, and `add`, which makes them a part of the run. Until then it gives the same page again. */
  async next(signal) {
    const [{ quick }, start] = [this.#body, performance.now()];
    const page = await call("v1/find", { body: { ...this.#body, with_doubtful: true }, signal });
    const seconds = (performance.now() - start) / 1000;
    const own = { isArea: page.extended, isGlimpse: quick };
    const things = [...thingsIn(page, "things", own), ...thingsIn(page, "doubtful_things", { ...own, isDoubtful: true })].filter(({ confirmed }) => !confirmed);
    return { things, add: () => this.#add(page, things, seconds) };
  }

  /** The outline of all that it searches. It can take a while, so it is asked for only when it is needed. */
  async ground() {
    return (this.#ground ??= (await call("v1/find", { body: { ...this.#body, quick: true, page_token: null, with_ground: true } })).ground);
  }

  #add(page, things, seconds) {
    const { quick } = this.#body;
    this.searched = page.searched ?? this.searched;
    this.isOfAreas = page.extended;
    if (quick) this.glimpses = this.glimpses.concat(things);
    else {
      if (page.searched) this.notes = [...page.notes.map((note) => note.replace(" with 'teach'", "")), ...leftOut(page)];
      const seen = new Set(page.looked_at);
      this.isWhole = !page.next_page_token;
      this.glimpses = this.isWhole ? [] : this.glimpses.filter(({ item }) => !seen.has(item));
      this.things = this.things.concat(things);
      this.done = page.done;
      this.#seconds += seconds;
    }
    this.#body = { ...this.#body, ...(quick ? this.#afterGlimpses(page) : { page_token: page.next_page_token }) };
  }

  #afterGlimpses({ next_page_token: token }) {
    if (token && this.glimpses.length < ENOUGH_GLIMPSES) return { page_token: token };
    const triesAgain = !this.glimpses.length && !this.#body.min_match;
    return { page_token: null, quick: triesAgain, min_match: triesAgain ? FAINTEST_GLIMPSE : undefined };
  }
}
