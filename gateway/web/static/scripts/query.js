// The search box, and the ways to give it an image.

import { go, NO_QUERY, state } from "./address.js";
import { byId } from "./dom.js";
import { keepUpload } from "./uploads.js";

const MAX_IMAGES = 8;
const text = byId("text");

export function setUpQuery(onFailure) {
  async function searchWith(files) {
    if (!files.length || byId("query").hidden) return;
    try {
      go({ ...NO_QUERY, image: await Promise.all([...files].slice(0, MAX_IMAGES).map(keepUpload)) });
    } catch (error) {
      onFailure(error);
    }
  }

  byId("query").addEventListener("submit", (event) => {
    event.preventDefault();
    // Changed words refine the search that examples are part of. The chips take those away.
    go({ q: text.value.trim() });
    if (matchMedia("(pointer: coarse)").matches) text.blur();
  });
  byId("pick").addEventListener("click", () => byId("file").click());
  byId("file").addEventListener("change", async ({ target }) => {
    await searchWith(target.files);
    target.value = "";
  });
  addEventListener("paste", (event) => {
    // A word processor copies text together with a picture of it.
    const isTyping = event.target.matches?.("input") && event.clipboardData.types.includes("text/rtf");
    if (isTyping || !event.clipboardData.files.length) return;
    event.preventDefault();
    searchWith(event.clipboardData.files);
  });
  addEventListener("keydown", (event) => {
    if (event.key !== "/" || event.target.matches("input:not([type=range]), select") || byId("detail").open) return;
    event.preventDefault();
    text.focus();
    text.select();
  });
  acceptDrops(searchWith);
  byId("example").addEventListener("submit", (event) => {
    event.preventDefault();
    const q = byId("example-caption").value.trim();
    go(event.submitter?.value === "both" ? { q } : { ...NO_QUERY, q });
  });
}

function acceptDrops(searchWith) {
  const veil = byId("drop");
  const hasFiles = (event) => event.dataTransfer.types.includes("Files");
  addEventListener("dragover", (event) => {
    if (!hasFiles(event)) return;
    event.preventDefault();
    veil.hidden = false;
  });
  veil.addEventListener("dragleave", () => (veil.hidden = true));
  addEventListener("drop", (event) => {
    veil.hidden = true;
    if (!hasFiles(event)) return;
    event.preventDefault();
    searchWith(event.dataTransfer.files);
  });
}

export function showQuery() {
  const { q } = state();
  text.value = q;
  byId("example").hidden = true;
  document.title = q ? `${q} · skycaption` : "skycaption";
}

/** Offers the first example's caption for editing, unless the user has given words of their own. */
export function showExampleCaption(search) {
  const [caption] = search.first.example_captions;
  if (!caption || search.asked.q) return;
  byId("example").hidden = false;
  byId("example-caption").value = caption.text;
  byId("example-unsure").hidden = (caption.confidence ?? 1) >= 0.5;
  byId("example").querySelector("[value=both]").hidden = search.hits[0]?.cosine === null;
}
