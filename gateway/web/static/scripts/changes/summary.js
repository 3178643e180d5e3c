// What the Changes tab says in words: before a comparison, during one, and of its outcome.

import { go } from "../shell/address.js";
import { byId, h } from "../shell/dom.js";
import { counted, day, extent, leftOut, percent } from "../shell/format.js";
import { suggestions } from "../shell/intro.js";
import { notice } from "../shell/notice.js";
import { picked } from "./dates.js";
import { DATES } from "./sorting.js";

const KINDS = ["appeared", "vanished"];
const SUGGESTED = ["buildings", "swimming pools", "roads", "trees", "water"];
const MOST_FLIGHTS = 3;

export function intro(days, hasMap) {
  if (!days) return h("p.faint", null, "Reading the archive…");
  if (days.length < 2) {
    return notice("There are no two dates to compare",
      h("p", null, days.length ? `All dated imagery here is from ${day(days[0].day)}.` : "No imagery here has a date.",
        " Index the same ground at two dates, and then reload this page. Two indexed pictures of one size can be compared without dates:"),
      h("pre", null, "skycaption changes --before old.png --after new.png"));
  }
  const opener = (id, text) => h("button.link", { onclick: () => byId(id).click() }, text);
  return [
    h("h1", null, "What changed?"),
    h("p.lead", null, `Choose two dates${hasMap ? ", and swipe between them on the map" : ""}. “Compare” lists what changed, and does best if you name what to look for.`),
    suggestions(SUGGESTED, (q) => go({ q, finder: "", ...picked() })),
    h("p.faint", null, "You can also ", opener("finder-file", "use a finder"), ", or ", opener("answers-file", "open saved answers"), "."),
  ];
}

export function kindsOf(entries) {
  const counts = KINDS.map((kind) => [kind, entries.filter((entry) => entry.kind === kind).length]);
  return counts.filter(([, count]) => count).map(([kind, count]) => h("span.kind", { "data-kind": kind }, `${count.toLocaleString("en")} ${kind}`));
}

export function progressOf(comparison) {
  const { activity, first, done, isWhole, isStopped } = comparison;
  const share = `${Math.floor(100 * done)}%`;
  if (activity === "learning") return "Getting the finder ready…";
  if (isWhole) return activity ? "Looking for doubtful ones…" : `${isStopped ? "Stopped before the doubtful ones. " : ""}${groundOf(comparison)}`;
  if (activity) return first?.by_object ? `Looking closely at both dates${done ? `: ${share}` : "…"}` : "Comparing…";
  if (!first) return isStopped ? "Stopped." : "";
  return `Stopped${first.by_object ? ` at ${share} of the ground` : ""}, so the count is not whole.`;
}

function groundOf({ first: { compared }, asked, finder, lesson }) {
  const ground = compared.square_metres === null ? "the two pictures pixel for pixel, as they have no exact place" : extent(compared.square_metres);
  const [before, after] = DATES.map((date) => compared[date]);
  return [
    `Compared ${ground}.`,
    finder && lesson.history.length && `It went by your ${counted(lesson.history.length, "answer")} in Find.`,
    ...DATES.map((date) => flights(date, asked[date], compared[date].flights)),
    ...leftOut({ without_place: before.without_place + after.without_place, without_time: Math.max(before.without_time, after.without_time) }),
  ].filter(Boolean).join(" ");
}

/** Which days stood for a month or a year. */
function flights(date, asked, used) {
  const days = used.filter((flight) => flight.day && flight.share);
  if (days[0]?.day === asked || !days.length) return null;
  const named = days.length > MOST_FLIGHTS ? `${days.length} days` : days.map((flight) => day(flight.day) + (days.length > 1 ? ` (${percent(flight.share)})` : "")).join(", ");
  return `“${date === "before" ? "Before" : "After"}” is from ${named}.`;
}

export function emptiness(list, entries) {
  if (list !== "counted") return notice(`None are ${list}`);
  const hasDoubtful = entries.some((entry) => entry.list === "doubtful");
  return notice(entries.some((entry) => entry.answer) ? "No change is left" : "No change found", h("p", null, "Swipe to check with your own eyes, or try other words."),
    hasDoubtful && h("button", { onclick: () => go({ list: "doubtful" }, { replace: true }) }, "Show doubtful ones"));
}
