// The dates that can be compared: each day with imagery, and each month and year that joins several.

import { h } from "../shell/dom.js";
import { counted, day } from "../shell/format.js";

/** What to call a date of the address. Only the server knows what time it stands for. */
export function nameOf(text) {
  if (Number.isNaN(Date.parse(text))) return text;
  const month = new Date(text).toLocaleDateString("en-GB", { month: "long", year: "numeric", timeZone: "UTC" });
  return { ["2024-05".length]: month, ["2024-05-31".length]: day(text) }[text.length] ?? text;
}

/** The latest first. */
export function optionsFor(days) {
  const option = (value, text) => h("option", { value }, text);
  const groups = (some, length) => Map.groupBy(some, (each) => each.day.slice(0, length));
  const whole = (text, parts) => parts > 1 && option(text, `All of ${nameOf(text)}`);
  return [...groups(days.toReversed(), 4)].map(([year, ofYear]) => h("optgroup", { label: year },
    whole(year, groups(ofYear, 7).size),
    [...groups(ofYear, 7)].map(([month, own]) => [
      whole(month, own.length),
      own.map((each) => h("option", { value: each.day, title: counted(each.items, "image") }, day(each.day))),
    ])));
}

/** The latest two days that show the same ground, if any do. */
export function likelyPair(days) {
  for (const [index, later] of [...days.entries()].reverse()) {
    const earlier = days.slice(0, index).findLast((each) => commonGround([each], [later]));
    if (earlier) return [earlier.day, later.day];
  }
  return days.slice(-2).map((each) => each.day);
}

/** West, south, east and north of what two sets of days may both show, or null. */
export function commonGround(...sets) {
  const side = (name, outer, inner) => inner(...sets.map((days) => outer(...days.flatMap(({ coverage }) => coverage?.[name] ?? []))));
  const [west, south] = ["west", "south"].map((name) => side(name, Math.min, Math.max));
  const [east, north] = ["east", "north"].map((name) => side(name, Math.max, Math.min));
  return west < east && south < north ? [west, south, east, north] : null;
}
