// Sorts things into the found, the doubtful and the rejected. The user's word outweighs the finder's, and at once.

import { shared } from "../finder/lesson.js";

const EVEN = 0.5;
const PLAIN_CASES = 3;
/** The kind of entry that each answer makes. */
export const KINDS = { yes: "confirmed", no: "rejected", duplicate: "duplicate" };

export const isAnswered = ({ kind }) => Object.values(KINDS).includes(kind);

/** A thing as the grid and the map take it. */
export function entryOf(thing, kind = thing.isGlimpse ? "glimpsed" : thing.isDoubtful ? "doubtful" : "found") {
  const point = thing.isArea || !Number.isFinite(thing.longitude) ? null : [thing.longitude, thing.latitude];
  return { thing, kind, point, footprint: thing.footprint, isOutlined: Boolean(thing.outline), isTinted: Boolean(thing.isArea) };
}

// An answer that was given on another tab may be only a point.
const byThing = (steps) => new Map(steps.flatMap(({ answers }) => answers).filter(({ thing }) => thing.box).map((said) => [said.thing.id, said]));

/** The lists `found`, `doubtful`, `rejected` and `glimpsed`. */
export function sorted(finding) {
  const { lesson: { history }, shown, standing } = finding;
  const { confirmed = [], rejected = [], answered = new Set(), history: reviewed = [] } = standing ?? {};
  const [said, unreviewed] = [byThing(history), byThing(history.slice(shared(history, reviewed)))];
  const asSaid = ({ thing, answer }) => entryOf(thing, KINDS[answer]);
  // A later entry takes the place of an earlier one for the same thing.
  const entries = new Map([
    ...(shown ? finding.thingsOf(shown) : []).flatMap((thing) => (!answered.has(thing.id) ? [entryOf(thing)] : thing.isArea ? [entryOf(thing, "confirmed")] : [])),
    ...confirmed.map((thing) => entryOf(thing, "confirmed")),
    // The server has only a point for a "no", and the page has what was shown.
    ...rejected.map((thing) => ((said.get(thing.id)?.answer ?? "yes") === "yes" ? entryOf(thing, "rejected") : asSaid(said.get(thing.id)))),
    ...[...unreviewed.values()].map(asSaid),
  ].map((entry) => [entry.thing.id, entry]));
  // An answer does not move its thing.
  const rank = ({ thing }) => (said.get(thing.id)?.thing ?? thing).match;
  const all = [...entries.values()].sort((one, other) => rank(other) - rank(one) || (one.thing.id < other.thing.id ? -1 : 1));
  const of = (...kinds) => all.filter(({ kind }) => kinds.includes(kind));
  return { found: of("found", "confirmed"), doubtful: of("doubtful"), rejected: of("rejected", "duplicate"), glimpsed: of("glimpsed"), byId: entries };
}

/** Those that are counted, or nearly, and that nobody has answered for. */
export const unchecked = ({ found, doubtful }) => found.filter(({ kind }) => kind === "found").concat(doubtful);

/** What is nearest to even teaches the most. But a finder that has met only such cases forgets the plain ones. */
export function nextQuestion(lists, skipped) {
  const aim = lists.found.filter(({ kind }) => kind === "confirmed").length < PLAIN_CASES ? 1 : EVEN;
  const certainty = ({ thing }) => Math.abs(thing.match - aim);
  return unchecked(lists).filter(({ thing }) => !skipped.has(thing.id)).sort((one, other) => certainty(one) - certainty(other))[0] ?? null;
}
