// One change as its two pictures, and in words.

import { closeUp, viewOf } from "../shell/close-ups.js";
import { h } from "../shell/dom.js";
import { chance, extent } from "../shell/format.js";
import { Swipe } from "../map/swipe.js";

const LEAST_PIXELS = 96;
const AROUND = 1.35;

/** Both show the same ground, whatever their resolutions. */
function pictures({ before, after }, isLarge) {
  const later = viewOf(after.outline, 1);
  const times = Math.max(AROUND, LEAST_PIXELS / later.side);
  return [before, after].map(({ item, outline }) => closeUp({ item, outline, view: viewOf(outline, times), isLarge }));
}

function what({ kind, before: { shows: was }, after: { shows: is } }) {
  const text = !was ? kind : was === is ? `${is}, altered` : `${was} → ${is}`;
  return text[0].toUpperCase() + text.slice(1);
}

export function card(change) {
  const facts = [change.square_metres && extent(change.square_metres), `${chance(change.match)} likely`].filter(Boolean).join(" · ");
  return {
    label: `${what(change)}, ${facts}`,
    content: [h("span.pair", null, pictures(change)), h("span.told", null, h("strong", null, what(change)), h("span", null, facts))],
  };
}

/** For a change that is on no map. `names` are those of the two dates. */
export function swipedPair(change, names) {
  const [before, after] = pictures(change, true);
  const swipe = new Swipe(() => (before.style.clipPath = `inset(0 ${100 * (1 - swipe.share)}% 0 0)`));
  swipe.name(...names);
  return h("div.swiped", { "data-kind": change.kind }, after, before, swipe.element);
}
