// The dates that can be compared: each day with imagery, and each month and year that joins several.

import { h } from "../shell/dom.js";
import { counted, day } from "../shell/format.js";

const WRITTEN = /^\d{4}(-\d\d){0,2}$/;

/** `{name, since, before}` for a year, month or day as an address has it, or null. */
export function periodOf(text) {
  const start = new Date(WRITTEN.test(text) ? text : NaN);
  if (Number.isNaN(start.getTime()) || !start.toISOString().startsWith(text)) return null;
  const [year, month, date] = text.split("-");
  const end = new Date(start);
  if (date) end.setUTCDate(end.getUTCDate() + 1);
  else end.setUTCMonth(end.getUTCMonth() + (month ? 1 : 12));
  const name = date ? day(start) : month ? start.toLocaleDateString("en-GB", { month: "long", year: "numeric", timeZone: "UTC" }) : year;
  return { name, since: start.toISOString(), before: end.toISOString() };
}

/** The latest first. */
export function optionsFor(days) {
  const option = (value, text) => h("option", { value }, text);
  const groups = (some, length) => Map.groupBy(some, (each) => each.day.slice(0, length));
  const whole = (text, parts) => parts > 1 && option(text, `All of ${periodOf(text).name}`);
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
