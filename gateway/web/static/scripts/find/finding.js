// The work behind one search for things. Answers are reviewed at once. Teaching, and finding again, follow behind them.

import { shared } from "../finder/lesson.js";
import { filterOf } from "../shell/narrowing.js";
import { areNear } from "./nearness.js";
import { Run, thingsIn } from "./run.js";

// Teaching waits for a pause in the answers.
const PAUSE_MS = 2000;
// A run with longer to go than this gives way to new answers.
const PATIENCE_SECONDS = 60;

export class Finding {
  /** The run whose things are listed. A whole one stays until the next is whole too. */
  shown = null;
  /** The run that is under way, or else the last. */
  latest = null;
  /** The last reply of `/review`. */
  standing = null;
  /** "looking", "learning" or null. */
  activity = null;
  isStopped = false;
  failure = null;
  /** Nothing new is learnt for a tab that is out of sight. */
  isInSight = true;
  #reviews = Promise.resolve();
  #waitingReviews = 0;
  #answeredAt = -Infinity;
  #life = new AbortController();
  #work = null;
  #onChange;

  constructor(asked, lesson, onChange) {
    Object.assign(this, { asked, lesson });
    this.#onChange = () => this.#life.signal.aborted || onChange();
    let { history } = lesson;
    lesson.addEventListener("change", () => {
      if (history !== lesson.history) [history, this.#answeredAt] = [lesson.history, performance.now()];
      this.catchUp();
    }, { signal: this.#life.signal });
  }

  get filter() {
    return filterOf(this.asked);
  }

  get isBusy() {
    return Boolean(this.#work || this.#waitingReviews);
  }

  /** Whether the listed things are of a finder that has not learnt from all the answers. */
  get isBehind() {
    return !this.shown || this.#isBehind(this.shown);
  }

  /** Brings everything up to date, as far as it is not stopped. */
  catchUp() {
    this.failure = null;
    this.reviewed().catch((error) => this.#fail(error));
    if (!this.isStopped && !this.#work) {
      const work = (this.#work = new AbortController());
      this.#advance(work.signal).catch((error) => work.signal.aborted || this.#fail(error)).finally(() => {
        if (this.#work === work) this.#work = this.activity = null;
        this.#onChange();
      });
    }
    this.#onChange();
  }

  stop() {
    this.#work?.abort();
    [this.#work, this.activity, this.isStopped] = [null, null, true];
    this.#onChange();
  }

  resume() {
    this.isStopped = false;
    this.catchUp();
  }

  cancel() {
    this.#life.abort();
    this.#work?.abort();
  }

  /** Ends once `standing` knows every answer so far. A run's new `page` joins it only then, so nothing is listed twice. */
  reviewed(page = null) {
    this.#waitingReviews++;
    return (this.#reviews = this.#reviews.catch(() => {}).then(() => this.#review(page)).finally(() => {
      this.#waitingReviews--;
      this.#onChange();
    }));
  }

  /** A run lacks what its finder had an answer for, so an answer that is undone has to give its thing back. */
  thingsOf(run) {
    const undone = run.history.slice(shared(run.history, this.lesson.history)).flatMap(({ answers }) => answers.map(({ thing }) => thing));
    const given = undone.filter(({ box, isAdded, isGlimpse, confirmed, match }) => box && match && !(isAdded || isGlimpse || confirmed));
    return [...new Map([...given, ...run.things, ...run.glimpses].map((thing) => [thing.id, thing])).values()];
  }

  async #review(page) {
    const { lesson, standing } = this;
    const arriving = page ? this.#nearNewAnswers(page.run, page.things) : [];
    if (standing?.version !== lesson.version || arriving.length) {
      const runs = [...new Set([this.shown, this.latest])].filter(Boolean);
      const things = [...arriving, ...runs.flatMap((run) => this.#nearNewAnswers(run, this.thingsOf(run)))];
      const reply = await lesson.review({ filter: this.filter, things }, this.#life.signal);
      this.standing = { ...reply, confirmed: thingsIn(reply, "confirmed"), rejected: thingsIn(reply, "rejected"), answered: new Set(reply.answered) };
    }
    if (page && !page.signal.aborted) page.add();
  }

  /** Only these are sent, as there can be very many. For areas, a finder's own marks confirm too. */
  #nearNewAnswers(run, things) {
    const { history } = this.lesson;
    const steps = history.slice(things[0]?.isArea ? 0 : shared(run.history, history));
    const places = steps.flatMap(({ answers, square }) => [...answers.map(({ thing }) => thing), square]).filter((place) => place?.box);
    return things.filter((thing) => places.some((place) => areNear(thing, place)));
  }

  #isBehind({ history }) {
    const wanted = this.standing?.yes ? this.lesson.history : [];
    return history.length !== wanted.length || shared(history, wanted) < wanted.length;
  }

  async #advance(signal) {
    for (await this.reviewed(); !signal.aborted;) {
      const { latest: run, standing } = this;
      const isOutdated = run ? this.#isBehind(run) && (run.isWhole || run.secondsLeft > PATIENCE_SECONDS) : standing.needs_teaching;
      if (run && !run.isWhole && !(isOutdated && this.isInSight)) await this.#look(run, signal);
      else if (!run && !isOutdated && this.#start(await this.lesson.ready(), signal)) continue;
      else if (this.isInSight && (isOutdated || (!run && standing.yes))) this.#start(await this.#learn(signal), signal);
      else if (standing.version === this.lesson.version) return;
      else await this.reviewed();
    }
  }

  /** False if there is nothing to look for. */
  #start(state, signal) {
    if (signal.aborted) return false;
    if (!state.finder && !this.lesson.words) return Boolean((this.shown = this.latest = null));
    const isShown = this.shown?.isWhole && this.shown.finder === state.finder;
    this.latest = isShown ? this.shown : new Run(state, this.lesson.words, this.filter, { hasFirstLook: !this.shown?.isWhole });
    this.shown ??= this.latest;
    return true;
  }

  async #look(run, signal) {
    this.#tell("looking");
    const page = await run.next(signal);
    await this.reviewed({ ...page, run, signal });
    if (run.isWhole || (run.done && !this.shown.isWhole)) this.shown = run;
  }

  async #learn(signal) {
    this.#tell("learning");
    for (let wait; (wait = this.#answeredAt + PAUSE_MS - performance.now()) > 0;) await new Promise((resolve) => setTimeout(resolve, wait));
    signal.throwIfAborted();
    const state = await this.lesson.taught(this.filter);
    await this.reviewed();
    return state;
  }

  #tell(activity) {
    this.activity = activity;
    this.#onChange();
  }

  #fail(error) {
    this.failure = error;
    this.#onChange();
  }
}
