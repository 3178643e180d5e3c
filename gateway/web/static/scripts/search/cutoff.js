// The slider that cuts the ranking, and the download of all above it.

import { go, state } from "../shell/address.js";
import { byId, h, put } from "../shell/dom.js";
import { cardOf } from "./grid.js";
import { nameFor, save } from "../shell/saving.js";

const LEAST_DECIMALS = 3;
const MOST_DECIMALS = 12;
// How near below the last hit the next is taken to be, while it is not loaded.
const UNSEEN_GAP = 1e-5;
const slider = byId("cut");
let search = null;
let onCut = null;
let sliding = false;

/** `cutAt` is told how many hits to show as kept. Until the slider is touched, that is all that are loaded. */
export function setUpCutoff(cutAt, onFailure) {
  onCut = cutAt;
  slider.addEventListener("pointerdown", () => (sliding = true));
  // A drag that ends where it began is no change. Any other has been dealt with by the time that this runs.
  for (const name of ["pointerup", "pointercancel", "blur"]) {
    slider.addEventListener(name, () => setTimeout(() => {
      sliding = false;
      showCutoff(search);
    }));
  }
  slider.addEventListener("input", () => {
    sliding = true;
    apply();
    // The hits on both sides of the cut are the ones to judge it by.
    cardOf(search.hits[slider.valueAsNumber - 1].id).scrollIntoView({ block: "nearest" });
  });
  slider.addEventListener("change", () => {
    sliding = false;
    go({ cut: slider.value }, { replace: true });
    if (slider.value === slider.max) search.more();
  });
  for (const button of byId("cutoff").querySelectorAll("button")) {
    button.addEventListener("click", async () => {
      button.ariaBusy = true;
      put(byId("alert"));
      const name = `${nameFor(search.asked.q, "hits")}.${button.value}`;
      await search.download(slider.valueAsNumber, button.value).then((file) => save(file, name), onFailure);
      button.ariaBusy = false;
    });
  }
}

export function showCutoff(shown) {
  search = shown;
  const count = search?.hits.length ?? 0;
  byId("cutoff").hidden = !count;
  if (!count) return;
  // A longer scale would move the value under the user's thumb.
  if (!sliding || slider.max > count) {
    slider.max = count;
    slider.value = Math.min(Number.parseInt(state().cut) || count, count);
  }
  apply();
}

function apply() {
  const kept = slider.valueAsNumber;
  const score = leastScore(kept);
  put(byId("kept"), h("strong", null, `Top ${kept.toLocaleString("en")}`), h("small", null, `score ≥ ${score}`));
  slider.ariaValueText = `Top ${kept}, down to a score of ${score}`;
  onCut(kept);
}

/** A number for `--min-score` that keeps the same hits: rounded down, and as long as it takes to leave the next out. */
function leastScore(kept) {
  const { score } = search.hits[kept - 1];
  const next = search.hits[kept]?.score ?? (search.finished ? -Infinity : score - UNSEEN_GAP);
  for (let decimals = LEAST_DECIMALS; ; decimals++) {
    const nearest = score.toFixed(decimals);
    const text = Number(nearest) > score ? (nearest - 10 ** -decimals).toFixed(decimals) : nearest;
    if (Number(text) > next || next === score || decimals === MOST_DECIMALS) return text;
  }
}
