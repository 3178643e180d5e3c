// The line that says how far the search has come, and stops it or lets it go on.

import { byId, put } from "../shell/dom.js";
import { counted, day, extent } from "../shell/format.js";

const MOST_DAYS = 2;

export function showProgress(finding, { found, glimpsed }) {
  const { activity, isStopped, failure, latest, shown } = finding;
  const isUnfinished = !activity && (isStopped || Boolean(failure)) && (!latest?.isWhole || finding.isBehind);
  const bar = byId("progress").querySelector("progress");
  bar.hidden = !activity && !(isUnfinished && latest && !latest.isWhole);
  if (activity === "learning" || (activity && !latest?.done)) bar.removeAttribute("value");
  else bar.value = latest?.done ?? 0;
  byId("stop").hidden = !activity && !(isUnfinished && isStopped);
  byId("stop").textContent = activity ? "Stop" : "Continue";
  put(byId("progress-text"), activity ? doing(finding, glimpsed.length) : isUnfinished ? stopped(finding) : shown?.searched && ground(shown.searched) + cover(found));
}

function doing({ activity, latest, shown, lesson }, glimpses) {
  if (activity === "learning") return lesson.history.length ? "Learning from your answers. You need not wait." : "Learning this finder's marks again, for this release.";
  const { done, secondsLeft } = latest;
  const far = done ? `: ${Math.floor(100 * done)}%, about ${secondsLeft < 55 ? `${5 * Math.ceil(secondsLeft / 5)} s` : `${Math.round(secondsLeft / 60)} min`} left` : "…";
  if (shown !== latest) return `Finding again, with what it learnt${far}`;
  if (!latest.searched) return "Taking a first look…";
  return `${!done && glimpses ? `A first look marks ${counted(glimpses, "place")}. ` : ""}Looking closely${far}`;
}

function stopped({ shown }) {
  if (shown?.isWhole) return "Stopped. Your answers are counted, but it has not yet found again with them.";
  return `Stopped at ${Math.floor(100 * (shown?.done ?? 0))}% of the ground, so the count is not whole.`;
}

function cover(found) {
  const area = found.reduce((sum, { thing }) => sum + (thing.outline ? thing.square_metres : 0), 0);
  return area ? ` What was found covers ${extent(area)}.` : "";
}

function ground({ square_metres: area, tiles, days }) {
  const when = days.length > MOST_DAYS ? `${days.length} days from ${day(days[0])} to ${day(days.at(-1))}` : days.map(day).join(" and ");
  return `Searched ${area ? extent(area) : counted(tiles, "tile")}${when && `, of ${when}`}.`;
}
