// What changed between two dates: the choice of dates, the list and the map, kept in step.

import { go, searchKey } from "../shell/address.js";
import { byId, h, put } from "../shell/dom.js";
import { counted, day, extent, leftOut, percent } from "../shell/format.js";
import { Gallery } from "../shell/gallery.js";
import { showIntro, suggestions } from "../shell/intro.js";
import { failureNotice, notice } from "../shell/notice.js";
import { narrow } from "../search/query.js";
import { downloadButtons } from "../shell/saving.js";
import { compare, leastMatch, rowOf } from "./comparison.js";
import { card, swipedPair } from "./pairs.js";
import { commonGround, likelyPair, nameOf, optionsFor } from "./periods.js";

const DATES = ["before", "after"];
const KINDS = ["appeared", "vanished"];
const SUGGESTED = ["buildings", "roads", "trees", "water"];
const MOST_FLIGHTS = 3;
const section = byId("changes");
const form = byId("dates");
const downloadCount = h("strong");
const gallery = new Gallery(section.querySelector(".gallery"), {
  card,
  onChoose: (change) => choose(change, true),
  onPoint: (change) => map?.shapes.mark("pointed", change),
});
let fail = null;
let map = null;
let asked = null;
let shownKey = null;
let shownDays = null;
let framedDates = null;
let aborter = null;
let reply = null;
let failure = null;

const picked = () => Object.fromEntries(DATES.map((name) => [name, form.elements[name].value]));
const isAsked = () => Boolean(asked.before || asked.after);

export function setUpChanges(onFailure) {
  fail = onFailure;
  const send = () => narrow({ ...picked(), doubtful: form.elements.doubtful.checked ? "1" : "" });
  form.addEventListener("submit", (event) => {
    event.preventDefault();
    if (!form.hidden) send();
  });
  // A comparison can take a while, so the first waits for the button.
  form.addEventListener("change", () => (isAsked() ? send() : showDates()));
  put(section.querySelector(".download-bar"), downloadCount, downloadButtons(layer, fail));
}

/** `wanted` is null when the page does something else. */
export function showChanges(wanted, page) {
  map = page.map;
  const [key, days] = [wanted && searchKey(), page.overview?.days ?? null];
  const [isNew, wasOn] = [key !== shownKey, Boolean(asked)];
  [shownKey, asked] = [key, wanted];
  if (isNew) {
    aborter?.abort();
    reply = failure = null;
    section.hidden = true;
    if (asked || wasOn) map?.shapes.show([]);
    if (asked || wasOn) showIntro(null);
  }
  if (!asked) return;
  if (!wasOn) {
    framedDates = null;
    map?.unfold(true);
  }
  if (isNew || days !== shownDays) offerDates((shownDays = days));
  if (isAsked() && (isNew || (page.retries && failure))) run();
  else if (!isAsked()) showIntro(intro(days));
}

function offerDates(days) {
  form.hidden = !isAsked() && !(days?.length > 1);
  const kept = picked();
  DATES.forEach((name, index) => {
    const [select, value] = [form.elements[name], asked[name] || kept[name] || (likelyPair(days ?? [])[index] ?? "")];
    put(select, optionsFor(days ?? []));
    if (value && ![...select.options].some((option) => option.value === value)) select.append(h("option", { value }, nameOf(value)));
    select.value = value;
  });
  form.elements.doubtful.checked = Boolean(asked.doubtful);
  showDates();
}

/** The swipe needs no comparison, so it follows the choice at once. */
function showDates() {
  const texts = Object.values(picked());
  if (form.hidden || !texts.every(Boolean)) return map?.imagery.follow({});
  map?.imagery.compare(...texts.map((when) => ({ name: nameOf(when), when })));
  const ground = commonGround(...texts.map((text) => (shownDays ?? []).filter((each) => each.day.startsWith(text))));
  if (!ground || framedDates === texts.join()) return;
  framedDates = texts.join();
  if (!asked.area) map?.frame(ground);
}

async function run() {
  const { signal } = (aborter = new AbortController());
  reply = failure = null;
  show();
  const onProgress = (done) => signal.aborted || put(byId("change-count"), h("p.progress", null, `Looking at both dates… ${Math.floor(100 * done)}%`));
  const [found, error] = await compare(asked, signal, onProgress).then((all) => [all, null], (thrown) => [null, thrown]);
  if (signal.aborted) return;
  if (error?.reason === "ACCESS") return fail(error);
  [reply, failure] = [found, error];
  show();
}

function show() {
  const [changes, isLoading] = [reply?.changes ?? [], !reply && !failure];
  section.hidden = false;
  section.ariaBusy = isLoading;
  put(byId("change-count"), isLoading && h("p.progress", null, "Comparing…"), reply && summary(reply));
  put(section.querySelector(".notes"),
    failure && failureNotice(failure, run, "These cannot be compared"),
    reply?.notes.map((note) => h("p.remark", null, note)),
    reply && !changes.length && Boolean(reply.compared.square_metres ?? reply.compared.pixels) && emptiness());
  gallery.show(changes, { anew: true, isLoading });
  map?.shapes.show(changes, { onChoose: (change) => choose(change, false) });
  section.querySelector(".download-bar").hidden = !changes.length;
  put(downloadCount, counted(changes.length, "change"));
  choose(changes[0]?.footprint === null ? changes[0] : null, false);
}

/** One that was chosen on the map is sought in the list, and one from the list on the map. */
function choose(change, isFromList) {
  gallery.mark(change, { reveal: !isFromList && Boolean(change?.footprint) });
  map?.shapes.mark("chosen", change);
  put(byId("change-swipe"), change?.footprint === null && swipedPair(change, DATES.map((name) => nameOf(asked[name]))));
  if (!isFromList) return;
  if (change.footprint) map?.unfold(true);
  map?.shapes.zoomTo(change);
}

function summary({ changes, compared }) {
  const kinds = KINDS.map((kind) => [kind, changes.filter((change) => change.kind === kind).length]).filter(([, count]) => count);
  const ground = compared.square_metres === null ? "the two pictures pixel for pixel, as they have no exact place" : extent(compared.square_metres);
  const lacking = (name) => Math.max(...DATES.map((date) => compared[date][name]));
  const sentences = [`Compared ${ground}.`, ...DATES.map((date) => flights(date, compared[date].flights)), ...leftOut({ without_place: compared.before.without_place + compared.after.without_place, without_time: lacking("without_time") })];
  return [
    h("h2", null, counted(changes.length, "change"), kinds.map(([kind, count]) => h("span.kind", { "data-kind": kind }, `${count.toLocaleString("en")} ${kind}`))),
    h("p.faint", null, sentences.filter(Boolean).join(" ")),
  ];
}

/** Which days stood for a month or a year. */
function flights(date, used) {
  const days = used.filter((flight) => flight.day && flight.share);
  if (days[0]?.day === asked[date] || !days.length) return null;
  const named = days.length > MOST_FLIGHTS ? `${days.length} days` : days.map((flight) => day(flight.day) + (days.length > 1 ? ` (${percent(flight.share)})` : "")).join(", ");
  return `“${date === "before" ? "Before" : "After"}” is from ${named}.`;
}

function layer() {
  const { q, before, after } = asked;
  const settings = { before, after, min_match: leastMatch(asked) };
  return { rows: reply.changes.map(rowOf), layer: { query: `${q || "changes"} from ${before} to ${after}`, coloured_by: "kind", settings } };
}

function emptiness() {
  return notice("No change found", h("p", null, "Swipe to check with your own eyes, or try other words."),
    !asked.doubtful && h("button", { onclick: () => go({ doubtful: "1" }) }, "Show doubtful ones"));
}

function intro(days) {
  if (!days) return h("p.faint", null, "Reading the archive…");
  if (days.length < 2) {
    return notice("There are no two dates to compare",
      h("p", null, days.length ? `All dated imagery here is from ${day(days[0].day)}.` : "No imagery here has a date.",
        " Index the same ground at two dates, and then reload this page. Two indexed pictures of one size can be compared without dates:"),
      h("pre", null, "skycaption changes --before old.png --after new.png"));
  }
  return [
    h("h1", null, "What changed?"),
    h("p.lead", null, `Choose two dates${map ? ", and swipe between them on the map" : ""}. “Compare” lists what changed, and does best if you name what to look for.`),
    suggestions(SUGGESTED, (q) => go({ q, ...picked() })),
  ];
}
