// One search, and the hits that have been fetched of it so far.

import { call, Failure } from "../shell/api.js";
import { filterOf } from "../shell/narrowing.js";
import { upload } from "./uploads.js";

const PAGE = 40;
const MAX_PAGE = 1000;
const MAX_EXAMPLES = 16;

const unrefined = ({ like, unlike, not, cut, hit, ...rest }) => JSON.stringify(rest);

export class Search {
  hits = [];
  /** The first reply, which has the examples' captions and what the filter left out. */
  first = null;
  failure = null;
  finished = false;
  #token = null;
  #loading = null;
  #aborter = new AbortController();
  #onChange;

  /** `earlier` is the search that was on the screen, if any. */
  constructor(asked, earlier, onChange) {
    this.asked = asked;
    /** Whether it is that search with other hits liked or rejected, or other things avoided. */
    this.refines = Boolean(earlier) && unrefined(earlier.asked) === unrefined(asked);
    this.#onChange = onChange;
  }

  get busy() {
    return this.#loading !== null;
  }

  /** Fetches at least a page more. It never throws: see `failure`. */
  more(count = PAGE) {
    if (this.finished || this.busy) return this.#loading;
    this.failure = null;
    this.#loading = this.#fetch(Math.min(Math.max(count, PAGE), MAX_PAGE))
      .catch((error) => (this.failure = error))
      .then(() => {
        this.#loading = null;
        this.#changed();
      });
    this.#changed();
    return this.#loading;
  }

  cancel() {
    this.finished = true;
    this.#aborter.abort();
  }

  /** The first `k` of these very hits as a file. */
  download(k, format) {
    return call("v1/download/shown", { body: { hits: this.hits.slice(0, k), format }, as: "blob" });
  }

  #changed() {
    if (!this.#aborter.signal.aborted) this.#onChange();
  }

  async #fetch(k) {
    const body = { ...request(this.asked), k, page_token: this.#token };
    const reply = await call("v1/search", { body, signal: this.#aborter.signal });
    this.first ??= reply;
    for (const hit of reply.hits) this.hits.push({ rank: this.hits.length + 1, ...hit });
    this.#token = reply.next_page_token;
    this.finished = !this.#token;
  }
}

function request(asked) {
  const byId = (id) => ({ id });
  if (asked.image.length + asked.like.length + asked.unlike.length + asked.not.length > MAX_EXAMPLES) {
    throw new Failure("INVALID_INPUT", `A search takes up to ${MAX_EXAMPLES} images and things to avoid. Remove some above.`);
  }
  return {
    text: asked.q,
    images: [...asked.image.map(uploaded), ...asked.like.map(byId)],
    not_texts: asked.not,
    not_images: asked.unlike.map(byId),
    mode: asked.mode || null,
    keep_overlaps: Boolean(asked.overlaps),
    filter: filterOf(asked),
  };
}

function uploaded(name) {
  const url = upload(name);
  if (url) return { file: url.slice(url.indexOf(",") + 1) };
  throw new Failure("MISSING_UPLOAD", "An image stays in the tab that it was dropped on. Drop it here, or remove it above.");
}
