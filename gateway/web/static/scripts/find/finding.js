// The things that the server finds, kept up with a lesson.

import { call } from "../shell/api.js";
import { leftOut } from "../shell/format.js";
import { filterOf } from "../shell/narrowing.js";

export const LEAST_MATCH = 0.2;

export class Finding {
  /** The found and the doubtful. Null until some have come. */
  things = null;
  notes = [];
  quality = null;
  failure = null;
  /** A promise while the things are behind the lesson, and otherwise null. It never fails: see `failure`. */
  working = null;
  #isStale = false;
  #aborter = new AbortController();
  #onChange;

  constructor(asked, lesson, onChange) {
    this.asked = asked;
    this.lesson = lesson;
    this.#onChange = () => this.#aborter.signal.aborted || onChange();
  }

  /** The server works on one request at a time, however quickly answers come. */
  refresh() {
    this.#isStale = true;
    this.failure = null;
    this.working ??= this.#catchUp().then(() => {
      this.working = null;
      this.#onChange();
    });
  }

  cancel() {
    this.#aborter.abort();
  }

  async #catchUp() {
    while (this.#isStale) {
      this.#isStale = false;
      await this.#fetch().catch((error) => this.#isStale || (this.failure = error));
    }
  }

  async #fetch() {
    const { signal } = this.#aborter;
    const { finder, quality } = await this.lesson.taught(signal);
    const body = { text: finder ? "" : this.asked.q, finder, filter: filterOf(this.asked), min_match: LEAST_MATCH };
    // The first things are shown as they come. Later ones replace those only when they are whole.
    const isFirst = !this.things;
    let things = [];
    if (finder || body.text) {
      do {
        if (this.#isStale) return;
        const page = await call("v1/find", { body, signal });
        if (!body.page_token) this.notes = [...page.notes, ...leftOut(page)];
        things = things.concat(page.things.map((thing) => ({ ...thing, tile_side: page.tile_sides[thing.item], isArea: page.extended })));
        body.page_token = page.next_page_token;
        if (isFirst && body.page_token) {
          this.things = things;
          this.#onChange();
        }
      } while (body.page_token);
    }
    Object.assign(this, { things, quality });
  }
}
