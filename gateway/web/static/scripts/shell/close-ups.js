// Pictures of a thing and its surroundings, with its outline.

import { patientCall } from "./api.js";
import { h, svg } from "./dom.js";
import { ringsOf, sidesOfShape } from "../map/geometry.js";
import { parameters } from "./narrowing.js";

// A browser makes six calls at once, and an answer must not wait behind pictures.
const AT_ONCE = 3;
const REMEMBERED = 400;
const pictures = new Map();
const waiting = [];
let fetching = 0;

/** The square round a shape, in its source's pixels, that is `times` as long. */
export function viewOf(shape, times, least = 0) {
  const [left, top, right, bottom] = sidesOfShape(shape);
  const side = Math.max(least, times * Math.max(right - left, bottom - top, 1));
  return { x: (left + right - side) / 2, y: (top + bottom - side) / 2, side };
}

/** `item` is a tile at the view, which slides inwards at the imagery's edge. One that `isLarge` is finer, and comes first. */
export function closeUp({ item, view, outline, isLarge = false }) {
  const pixels = isLarge ? 512 : 256;
  const canvas = h("canvas", { width: pixels, height: pixels });
  const path = ringsOf(outline).map((ring) => `M${ring.join("L")}Z`).join("");
  const lines = svg("svg", { "aria-hidden": "true" }, ["edge", "line"].map((part) => svg("path", { class: part, d: path })));
  const frame = h("span.close-up.loading", null, canvas, lines);

  function draw(picture) {
    frame.classList.replace("loading", picture ? "drawn" : "missing");
    if (!picture) return;
    const { bitmap, window } = picture;
    const slid = (start, low, length) => (length < view.side ? low + (length - view.side) / 2 : Math.min(Math.max(start, low), low + length - view.side));
    const [x, y, scale] = [slid(view.x, window.x, window.width), slid(view.y, window.y, window.height), pixels / view.side];
    const pen = canvas.getContext("2d");
    pen.imageSmoothingQuality = "high";
    pen.drawImage(bitmap, (window.x - x) * scale, (window.y - y) * scale, window.width * scale, window.height * scale);
    lines.setAttribute("viewBox", `${x} ${y} ${view.side} ${view.side}`);
  }

  const address = addressOf(item, view);
  if (pictures.has(address)) draw(pictures.get(address));
  else {
    waiting[isLarge ? "unshift" : "push"]({ address, frame, draw });
    queueMicrotask(fetchWaiting);
  }
  return frame;
}

/** Each answer moves things a little. Rounded outwards, their pictures mostly stay the same. */
function addressOf(item, { x, y, side }) {
  const step = 2 ** Math.max(4, Math.round(Math.log2(side / 2)));
  const [left, top] = [x, y].map((edge) => step * Math.floor(edge / step));
  return `close-up?${parameters({ item, x: left, y: top, side: step * (Math.ceil(side / step) + 1) })}`;
}

async function fetchWaiting() {
  if (fetching === AT_ONCE) return;
  fetching++;
  while (waiting.length) {
    const { address, frame, draw } = waiting.shift();
    if (frame.isConnected) draw(pictures.get(address) ?? (await fetched(address)));
  }
  fetching--;
}

async function fetched(address) {
  try {
    const { window, jpeg } = await patientCall(address);
    const bitmap = await createImageBitmap(new Blob([Uint8Array.from(atob(jpeg), (letter) => letter.charCodeAt(0))]));
    pictures.set(address, { window, bitmap });
    if (pictures.size > REMEMBERED) pictures.delete(pictures.keys().next().value);
    return { window, bitmap };
  } catch {
    return null;
  }
}
