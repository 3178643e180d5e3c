// Fetches previews in batches. An <img> cannot fetch its own, as it would not send the key.

import { patientCall } from "./api.js";
import { h } from "./dom.js";

const BATCH = 40;
const REMEMBERED = 2000;
const known = new Map();
let waiting = [];

/** A data URL, or null if there is none. */
export function preview(id) {
  if (!known.has(id)) {
    if (!waiting.length) queueMicrotask(fetchWaiting);
    known.set(id, new Promise((resolve) => waiting.push({ id, resolve })));
    if (known.size > REMEMBERED) known.delete(known.keys().next().value);
  }
  return known.get(id);
}

export function previewImage(id, alt = "") {
  const image = h("img.preview", { alt, draggable: "false" });
  preview(id).then((url) => (url ? (image.src = url) : image.classList.add("missing")));
  return image;
}

async function fetchWaiting() {
  const all = waiting;
  waiting = [];
  while (all.length) {
    const batch = all.splice(0, BATCH);
    const ids = new URLSearchParams(batch.map(({ id }) => ["id", id]));
    const { items } = await patientCall(`v1/items?previews=true&${ids}`).catch(() => ({ items: [] }));
    for (const { id, resolve } of batch) {
      const jpeg = items.find((item) => item.id === id)?.preview;
      if (!jpeg) known.delete(id);
      resolve(jpeg ? `data:image/jpeg;base64,${jpeg}` : null);
    }
  }
}
