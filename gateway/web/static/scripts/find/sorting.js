// Sorts things into the found, the doubtful and the rejected. The user's word outweighs the finder's, and at once.

import { box } from "../shell/address.js";
import { near } from "../map/longitudes.js";
import { isSamePlace, placeOf } from "./places.js";

export const FOUND_MATCH = 0.5;
const PLAIN_CASES = 3;

/** A thing as the grid and the map take it. */
export function entryOf(thing, kind) {
  const point = thing.isArea || thing.longitude === null ? null : [thing.longitude, thing.latitude];
  return { thing, kind, point, footprint: thing.footprint, isTinted: Boolean(thing.isArea) };
}

export function sorted({ things, lesson, asked }) {
  const given = lesson.answers.map((answer) => ({ ...answer, place: placeOf(answer.thing) }));
  const unmet = new Set(given.filter(({ yes }) => yes));
  const [found, doubtful] = [[], []];
  for (const thing of things ?? []) {
    const place = placeOf(thing);
    const own = given.filter((answer) => isSamePlace(answer.place, place, !answer.yes));
    if (own.some(({ yes }) => !yes)) continue;
    // Two that the user told apart stay two, even if the finder joins them.
    unmet.delete(own.find((answer) => unmet.has(answer)));
    if (own.length || thing.confirmed) found.push(entryOf(thing, "confirmed"));
    else if (thing.match >= FOUND_MATCH) found.push(entryOf(thing, "found"));
    else doubtful.push(entryOf(thing, "doubtful"));
  }
  const entries = (answers, kind) => answers.filter(({ thing }) => passes(thing, asked)).map(({ thing }) => entryOf(thing, kind));
  const bestFirst = (one, other) => other.thing.match - one.thing.match;
  return {
    found: found.concat(entries([...unmet], "confirmed")).sort(bestFirst),
    doubtful: doubtful.sort(bestFirst),
    rejected: entries(lesson.answers.filter(({ yes }) => !yes), "rejected").reverse(),
  };
}

/** What is nearest to even teaches the most. But a finder that has met only such cases forgets the plain ones. */
export function nextQuestion({ found, doubtful }, { earlier, answers }, skipped) {
  const aim = [...earlier, ...answers].filter(({ yes }) => yes).length < PLAIN_CASES ? 1 : FOUND_MATCH;
  const certainty = ({ thing }) => Math.abs(thing.match - aim);
  const open = found.filter(({ kind }) => kind === "found").concat(doubtful).sort((one, other) => certainty(one) - certainty(other));
  return open.find(({ thing }) => !skipped.some((other) => isSamePlace(placeOf(thing), placeOf(other)))) ?? null;
}

function passes({ time, longitude, latitude }, { since, until, area }) {
  const day = time?.slice(0, 10);
  if ((since && !(day >= since)) || (until && !(day <= until))) return false;
  if (!box(area)) return true;
  const [west, south, east, north] = box(area);
  const middle = (west + east) / 2;
  return longitude !== null && Math.abs(near(longitude, middle) - middle) <= east - middle && latitude >= south && latitude <= north;
}
