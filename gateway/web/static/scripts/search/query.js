// The search box, and the ways to give it an image.

import { go, NO_QUERY, state, task } from "../shell/address.js";
import { byId } from "../shell/dom.js";
import { switchTo } from "../shell/tasks.js";
import { keepUpload } from "./uploads.js";

const MAX_IMAGES = 8;
const text = byId("text");
const caption = byId("example-caption");
// The example whose caption is in that box.
let captioned = null;

const firstExample = ({ image, like }) => image[0] ?? like[0];

/** Changes a part of the search. Words that are typed and not yet sent go with it, so that none is lost. */
export function narrow(changes) {
  const q = text.value.trim();
  // A finder has its own words, so other words ask for something else.
  go({ q, ...(q !== state().q && { finder: "" }), ...changes });
}

/** `openFiles` takes what is dropped while finding or comparing, unless it is a picture. */
export function setUpQuery(onFailure, openFiles) {
  async function searchWith(files) {
    if (!files.length || byId("query").hidden) return;
    if (task() !== "search" && !files[0].type.startsWith("image/")) return openFiles([...files]);
    try {
      go({ ...switchTo("search"), ...NO_QUERY, image: await Promise.all([...files].slice(0, MAX_IMAGES).map(keepUpload)) });
    } catch (error) {
      onFailure(error);
    }
  }

  byId("query").addEventListener("submit", (event) => {
    event.preventDefault();
    // While finding or comparing, the letters answer questions.
    if (matchMedia("(pointer: coarse)").matches || (task() === "find" && text.value) || task() === "changes") text.blur();
    if (task() === "changes") byId("dates").requestSubmit();
    // Changed words refine the search that examples are part of. The chips take those away.
    else narrow();
  });
  // The letters that follow an opened finder are answers, and not words.
  byId("finder-file").addEventListener("change", () => text.blur());
  addEventListener("drop", () => task() === "search" || text.blur());
  byId("pick").addEventListener("click", () => byId("file").click());
  byId("file").addEventListener("change", async ({ target }) => {
    await searchWith(target.files);
    target.value = "";
  });
  addEventListener("paste", (event) => {
    // A word processor copies text together with a picture of it.
    const isTyping = event.target.matches?.("input, textarea") && event.clipboardData.types.includes("text/rtf");
    if (isTyping || !event.clipboardData.files.length) return;
    event.preventDefault();
    searchWith(event.clipboardData.files);
  });
  addEventListener("keydown", (event) => {
    if (event.key !== "/" || event.target.matches("input:not([type=range]), select, textarea") || byId("detail").open) return;
    event.preventDefault();
    text.focus();
    text.select();
  });
  acceptDrops(searchWith);
  byId("example").addEventListener("submit", (event) => {
    event.preventDefault();
    const q = caption.value.trim().replace(/\s+/g, " ");
    go(event.submitter?.value === "both" ? { q } : { q, image: [], like: [] });
  });
  caption.addEventListener("keydown", (event) => {
    if (event.key !== "Enter" || event.isComposing) return;
    event.preventDefault();
    byId("example").requestSubmit();
  });
  caption.addEventListener("input", fitCaption);
  addEventListener("resize", fitCaption);
}

function fitCaption() {
  caption.style.height = "auto";
  caption.style.height = `${caption.scrollHeight + caption.offsetHeight - caption.clientHeight}px`;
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
  if (task() === "search" && (q || firstExample(state()) !== captioned)) captioned = null;
  byId("example").hidden = captioned === null || task() !== "search";
  document.title = [q, { find: "Find", changes: "Changes" }[task()], "skycaption"].filter(Boolean).join(" · ");
}

/** Offers the first example's caption for editing, unless the user has given words of their own. */
export function showExampleCaption(search) {
  const [offered] = search.first.example_captions;
  if (!offered || search.asked.q) return;
  byId("example").hidden = false;
  // An edit lasts as long as its example does.
  if (captioned === null) caption.value = offered.text;
  captioned = firstExample(search.asked);
  fitCaption();
  byId("example-unsure").hidden = (offered.confidence ?? 1) >= 0.5;
  byId("example").querySelector("[value=both]").hidden = search.hits[0]?.cosine === null;
}
