// The slider that cuts the ranking, and the download of all above it.

import { go, state } from "../shell/address.js";
import { byId, h, put } from "../shell/dom.js";
import { decimal } from "../shell/format.js";
import { cardOf } from "./grid.js";
import { nameFor, save } from "../shell/saving.js";

const slider = byId("cut");
let search = null;
let onCut = null;
let sliding = false;

/** `cutAt` is told how many hits to show as kept. Until the slider is touched, that is all of them. */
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
    slider.value = Math.min(Number.parseInt(state().cut) || search.first.hits.length, count);
  }
  apply();
}

function apply() {
  const kept = slider.valueAsNumber;
  const score = decimal(search.hits[kept - 1].score);
  put(byId("kept"), h("strong", null, `Top ${kept.toLocaleString("en")}`), h("small", null, `score ≥ ${score}`));
  slider.ariaValueText = `Top ${kept}, down to a score of ${score}`;
  onCut(sliding || state().cut ? kept : Infinity);
}
