// One change as its two pictures, and in words.

import { closeUp, viewOf } from "../shell/close-ups.js";
import { h } from "../shell/dom.js";
import { chance, day, extent } from "../shell/format.js";
import { Swipe } from "../map/swipe.js";

const LEAST_PIXELS = 96;
const AROUND = { area: 1.35, object: 2.5 };
const BADGES = { yes: "✓ Yes", no: "✕ No" };

/** Both show the same ground, whatever their resolutions. */
function pictures({ change: { before, after }, point }, isLarge) {
  const later = viewOf(after.outline, 1);
  const times = Math.max(point ? AROUND.object : AROUND.area, LEAST_PIXELS / later.side);
  return [before, after].map(({ item, outline }) => closeUp({ item, outline, view: viewOf(outline, times), isLarge }));
}

export function what({ kind, before: { shows: was }, after: { shows: is } }) {
  const text = !was ? kind : was === is ? `${is}, altered` : `${was} → ${is}`;
  return text[0].toUpperCase() + text.slice(1);
}

export const factsOf = (change) => [change.square_metres && extent(change.square_metres), `${chance(change.match)} likely`].filter(Boolean).join(" · ");

export function card(entry) {
  const { change, answer } = entry;
  return {
    label: [what(change), factsOf(change), answer && `you said ${answer}`].filter(Boolean).join(", "),
    content: [
      h("span.pair", null, pictures(entry), answer && h("span.badge", { "data-answer": answer }, BADGES[answer])),
      h("span.told", null, h("strong", null, what(change)), h("span", null, factsOf(change))),
    ],
  };
}

/** Side by side. A change that is on no map is swiped here instead. */
export function largePair(entry) {
  const { change } = entry;
  const [before, after] = pictures(entry, true);
  const names = [[change.before, "Before"], [change.after, "After"]].map(([{ time }, otherwise]) => (time ? day(time) : otherwise));
  if (change.footprint) return h("div.pair", null, [before, after].map((picture, index) => h("figure", null, picture, h("figcaption.badge", null, names[index]))));
  const swipe = new Swipe(() => (before.style.clipPath = `inset(0 ${100 * (1 - swipe.share)}% 0 0)`));
  swipe.name(...names);
  return h("div.swiped", null, after, before, swipe.element);
}
