// One comparison of two dates, and the changes that it has given so far.

import { call } from "../shell/api.js";
import { filterOf } from "../shell/narrowing.js";

export const LIKELY_MATCH = 0.5;
export const LEAST_MATCH = 0.25;

export class Comparison {
  /** In the order in which they came, so that none moves while it is looked at. */
  changes = [];
  /** The first reply, which says what was compared. */
  first = null;
  /** Null if it goes by words. */
  finder = null;
  /** The share of the ground that has been compared, or that the detector has seen. */
  done = 0;
  /** Whether all the likely changes have come. Doubtful areas come after them. */
  isWhole = false;
  /** "learning", "comparing", or null once it has ended, failed or been stopped. */
  activity = null;
  failure = null;
  /** The next page to ask for, and null after the last. */
  #next = { min_match: LIKELY_MATCH };
  #aborter = null;
  #onChange;

  /** `lesson` is the finder to go by, or null. */
  constructor(asked, lesson, onChange) {
    Object.assign(this, { asked, lesson });
    this.#onChange = onChange;
  }

  get isStopped() {
    return Boolean(this.#next) && !this.activity && !this.failure;
  }

  /** Goes on from where it was. It never throws: see `failure`. */
  async resume() {
    if (this.activity || !this.#next) return;
    const { signal } = (this.#aborter = new AbortController());
    this.failure = null;
    const failure = await this.#fetchAll(signal).catch((error) => error);
    if (signal.aborted) return;
    this.failure = failure ?? null;
    this.#tell(null);
  }

  stop() {
    this.#aborter?.abort();
    this.#tell(null);
  }

  async #fetchAll(signal) {
    const { q, before, after, area } = this.asked;
    const filter = filterOf({ area });
    if (this.lesson && !this.first) {
      this.#tell("learning");
      this.finder = (await this.lesson.taught(filter)).finder;
      signal.throwIfAborted();
    }
    const body = { text: this.finder ? "" : q, finder: this.finder, before, after, filter, in_parts: true };
    while (this.#next) {
      this.#tell("comparing");
      this.#take(await call("v1/changes", { body: { ...body, ...this.#next }, signal }));
    }
  }

  /**
   * At a lower match areas grow and join, so the likely ones are those of a pass of their own. Objects stay as they
   * are, and take long, so they get only the lower pass. Their first page has no changes.
   */
  #take(page) {
    this.done = page.done;
    if (page.pending) {
      this.#next = { ...this.#next, page_token: page.next_page_token };
      return;
    }
    const isLower = this.#next.min_match === LEAST_MATCH;
    this.first ??= page;
    this.changes = this.changes.concat(page.changes.filter(({ match }) => page.by_object || !isLower || match < LIKELY_MATCH));
    if (page.next_page_token && (isLower || !page.by_object)) this.#next = { ...this.#next, page_token: page.next_page_token };
    else this.#next = isLower ? null : { min_match: LEAST_MATCH };
    this.isWhole = page.by_object ? !this.#next : this.#next?.min_match !== LIKELY_MATCH;
  }

  #tell(activity) {
    this.activity = activity;
    this.#onChange();
  }
}
