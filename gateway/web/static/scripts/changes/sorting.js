// Sorts changes into the counted, the doubtful and the rejected. The user's word outweighs the comparison's.

import { sidesOfShape } from "../map/geometry.js";
import { boxNear } from "../map/longitudes.js";
import { box } from "../shell/address.js";
import { LIKELY_MATCH } from "./comparison.js";

export const DATES = ["before", "after"];
// Another area or finder draws a change a little otherwise. It is the same one if their boxes have this share in common.
const SAME_SHARE = 1 / 3;
const known = new WeakMap();

const dayOf = ({ time }) => time?.slice(0, 10) ?? null;

function factsOf(change) {
  if (!known.has(change)) {
    const { kind, before, after, footprint } = change;
    const [event, sides] = [[kind, dayOf(before), dayOf(after), footprint ? "" : after.source].join(), sidesOfShape(footprint ?? after.outline)];
    known.set(change, { event, sides, place: `${event} ${sides}` });
  }
  return known.get(change);
}

/** A name for what happened, where and between which days. */
export const placeOf = (change) => factsOf(change).place;

/** The answers that no later one replaced, by place. */
export const latestOf = (answers) => new Map(answers.map((each) => [placeOf(each.change), each]));

/** Each change as the grid and the map take it. One that has an answer is shown as it was when that was given. */
export function entriesOf({ changes, first, asked }, answers) {
  if (!first) return [];
  const unmet = latestOf(answers.filter(({ byObject }) => byObject === first.by_object));
  const given = new Map();
  for (const change of changes) {
    if (unmet.has(placeOf(change))) given.set(change, unmet.get(placeOf(change)));
    unmet.delete(placeOf(change));
  }
  const alone = [];
  for (const answer of unmet.values()) {
    const like = likeliest(answer.change, changes, given);
    if (like) given.set(like, answer);
    else if (wasCompared(answer.change, first.compared, box(asked.area))) alone.push(answer);
  }
  const entryOf = (change, answer) => {
    const [west, south, east, north] = factsOf(change).sides;
    const list = answer === "no" ? "rejected" : answer || change.match >= LIKELY_MATCH ? "counted" : "doubtful";
    const point = first.by_object && change.footprint ? [(west + east) / 2, (south + north) / 2] : null;
    const kind = { counted: change.kind, doubtful: "doubtful", rejected: "dismissed" }[list];
    return { id: placeOf(change), change, answer, list, kind, footprint: change.footprint, point, isOutlined: true };
  };
  return [...changes.map((change) => given.get(change) ?? { change }), ...alone].map(({ change, answer }) => entryOf(change, answer));
}

/** An answer goes to one change at most, so that it never spills over to a neighbour. */
function likeliest(answered, changes, taken) {
  const own = factsOf(answered);
  let [best, most] = [null, SAME_SHARE];
  for (const change of changes) {
    const { event, sides } = factsOf(change);
    const share = event === own.event && !taken.has(change) ? shareInCommon(own.sides, sides) : 0;
    if (share >= most) [best, most] = [change, share];
  }
  return best;
}

const overlaps = (one, other) => [0, 1].map((axis) => Math.min(one[axis + 2], other[axis + 2]) - Math.max(one[axis], other[axis]));

function shareInCommon(one, other) {
  const areaOf = (...pair) => overlaps(...pair).reduce((area, side) => area * Math.max(side, 0), 1);
  return areaOf(one, other) / (areaOf(one, one) + areaOf(other, other) - areaOf(one, other));
}

function wasCompared(change, compared, area) {
  if (!DATES.every((date) => compared[date].flights.some(({ day, share }) => share && day === dayOf(change[date])))) return false;
  return !area || (Boolean(change.footprint) && overlaps(boxNear(factsOf(change).sides, (area[0] + area[2]) / 2), area).every((side) => side >= 0));
}

/** The next after `entry` that has no answer, going round to the start. */
export function nextUnchecked(entries, entry) {
  const start = entries.findIndex(({ id }) => id === entry?.id) + 1;
  return [...entries.slice(start), ...entries.slice(0, start)].find(({ answer }) => !answer) ?? null;
}
