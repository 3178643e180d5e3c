// The form that chooses the two dates, and the map's swipe between them.

import { narrow } from "../search/query.js";
import { byId, h, put } from "../shell/dom.js";
import { commonGround, likelyPair, nameOf, optionsFor } from "./periods.js";
import { DATES } from "./sorting.js";

const form = byId("dates");
let shown = null;
let framed = null;

export const picked = () => Object.fromEntries(DATES.map((name) => [name, form.elements[name].value]));

export const hasDates = ({ before, after }) => Boolean(before || after);

export function setUpDates() {
  form.addEventListener("submit", (event) => {
    event.preventDefault();
    if (!form.hidden) narrow(picked());
  });
  // A comparison can take a while, so the first waits for the button.
  form.addEventListener("change", () => (hasDates(shown.asked) ? narrow(picked()) : showOnMap()));
}

/** `days` are the archive's, or null until they are known. With `anew`, the map goes to the dates' ground again. */
export function showDates(asked, days, map, { anew }) {
  shown = { asked, days: days ?? [], map };
  if (anew) framed = null;
  form.hidden = !hasDates(asked) && shown.days.length < 2;
  const kept = picked();
  DATES.forEach((name, index) => {
    const [select, value] = [form.elements[name], asked[name] || kept[name] || (likelyPair(shown.days)[index] ?? "")];
    put(select, optionsFor(shown.days));
    if (value && ![...select.options].some((option) => option.value === value)) select.append(h("option", { value }, nameOf(value)));
    select.value = value;
  });
  showOnMap();
}

/** The swipe needs no comparison, so it follows the choice at once. */
function showOnMap() {
  const [{ asked, days, map }, texts] = [shown, Object.values(picked())];
  if (form.hidden || !texts.every(Boolean)) return map?.imagery.follow({});
  map?.imagery.compare(...texts.map((when) => ({ name: nameOf(when), when })));
  const ground = commonGround(...texts.map((text) => days.filter((each) => each.day.startsWith(text))));
  if (!ground || framed === [...texts, asked.area].join()) return;
  framed = [...texts, asked.area].join();
  if (!asked.area) map?.frame(ground);
}
