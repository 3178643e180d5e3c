// Finding every thing of a kind, and teaching it: the question, the grid and the map, kept in step.

import { go, NO_FILTERS, NO_QUERY, searchKey, state } from "../shell/address.js";
import { call } from "../shell/api.js";
import { byId, h, put } from "../shell/dom.js";
import { chance, counted } from "../shell/format.js";
import { Gallery } from "../shell/gallery.js";
import { showIntro, suggestions } from "../shell/intro.js";
import { dates, parameters } from "../shell/narrowing.js";
import { failureNotice, notice } from "../shell/notice.js";
import { downloadButtons, nameFor, save } from "../shell/saving.js";
import { finderName, keepFinder } from "./finder-files.js";
import { Finding, LEAST_MATCH } from "./finding.js";
import { lessonFor } from "./lesson.js";
import { isSamePlace, placeOf } from "./places.js";
import { pictureOf, setUpQuestion, showQuestion, sizeOf } from "./question.js";
import { entryOf, FOUND_MATCH, nextQuestion, sorted } from "./sorting.js";

const LISTS = ["found", "doubtful", "rejected"];
const SUGGESTED = ["swimming pool", "boat", "airplane", "storage tank", "tennis court", "water", "trees"];
const CLICK = matchMedia("(pointer: coarse)").matches ? "Tap" : "Click";
const section = byId("find");
const withDoubtful = h("input", { type: "checkbox", onchange: () => showDownloads() });
const downloadCount = h("strong");
const doubtfulSwitch = h("label.check", null, withDoubtful, "With the doubtful");
const listButtons = LISTS.map((name) =>
  h("button", { "data-kind": name, onclick: () => go({ list: name === "found" ? "" : name }, { replace: true }) }));
const gallery = new Gallery(section.querySelector(".gallery"), {
  card,
  onChoose: (entry, isPressed) => choose(entry, isPressed ? "zoomTo" : "panTo"),
  onPoint: (entry) => map?.shapes.mark("pointed", entry),
});
let fail = null;
let map = null;
let finding = null;
let shownKey = null;
let shownList = null;
let lists = null;
let chosen = null;
let skipped = [];
let isFramed = false;

export function setUpFind(onFailure) {
  fail = onFailure;
  put(byId("lists"), listButtons, h("span.progress"));
  put(section.querySelector(".download-bar"), downloadCount, doubtfulSwitch, downloadButtons(layer, fail));
  setUpQuestion({ yes: () => answer(chosen, true), no: () => answer(chosen, false), skip, undo, forget, "save-finder": saveFinder });
  byId("open-finder").addEventListener("click", () => byId("finder-file").click());
  byId("finder-file").addEventListener("change", async ({ target }) => {
    if (target.files.length) await openFinder(target.files[0]);
    target.value = "";
  });
}

export async function openFinder(file) {
  await keepFinder(file).then((opened) => go({ ...NO_QUERY, ...opened }), fail);
}

/** `asked` is null when the page does something else. */
export function showFind(asked, page) {
  map = page.map;
  const key = asked && searchKey();
  if (key === shownKey) {
    if (page.retries && finding?.failure) finding.refresh();
    return finding && show();
  }
  shownKey = key;
  finding?.cancel();
  finding = chosen = shownList = null;
  section.hidden = true;
  showIntro(null);
  map?.shapes.show([]);
  if (!asked) return;
  [skipped, isFramed] = [[], Boolean(asked.area)];
  finding = new Finding(asked, lessonFor(asked), show);
  finding.refresh();
  tip();
  show();
  if (document.activeElement === document.body) byId("question").focus({ preventScroll: true });
}

function show() {
  const { asked, lesson, things, failure, working } = finding;
  if (failure?.reason === "ACCESS") return fail(failure);
  section.hidden = !asked.q && !asked.finder && !lesson.history.length;
  showIntro(section.hidden && intro());
  lists = sorted(finding);
  const list = LISTS.find((name) => name === state().list) ?? "found";
  const onMap = [...(list === "rejected" ? lists.rejected : []), ...lists.found, ...lists.doubtful];
  map?.shapes.show(onMap, { onChoose: (entry) => choose(entry, null, { reveal: true }), onGround: addMissed });
  if (!isFramed && things?.length) map?.shapes.frameAll();
  isFramed ||= Boolean(things?.length || lesson.history.length && things);

  section.ariaBusy = Boolean(working);
  byId("question").hidden = !lesson.history.length && (things ? !onMap.length && !working : Boolean(failure));
  byId("lists").hidden = !things;
  for (const button of listButtons) {
    const { kind } = button.dataset;
    put(button, h("strong", null, lists[kind].length.toLocaleString("en")), ` ${kind}`);
    button.ariaPressed = kind === list;
    button.hidden = kind === "rejected" && kind !== list && !lists.rejected.length;
  }
  put(byId("lists").lastChild, working && (lesson.hasFinder ? "Learning…" : "Looking…"));
  put(section.querySelector(".notes"),
    failure && failureNotice(failure, retry, asked.finder || lesson.history.length ? "That finder cannot be used" : "That cannot be looked for"),
    finding.notes.map((note) => h("p.remark", null, note)),
    things && !working && !failure && !lists[list].length && emptiness(list));
  const focus = gallery.focusedAt;
  gallery.show(things ? lists[list] : [], { anew: list !== shownList, isLoading: !things && Boolean(working) });
  shownList = list;
  showDownloads();
  // The question stays until it is answered, so that a key never answers for a picture that has only just come.
  // An object's match is brought up to date. An area's outline may have become quite another question.
  if (chosen && !chosen.thing.isArea) chosen = listed(chosen, onMap) ?? chosen;
  if (focus !== null) {
    const index = chosen ? lists[list].indexOf(listed(chosen)) : Math.min(focus, lists[list].length - 1);
    if (index >= 0) return gallery.focusAt(index);
    byId("question").focus({ preventScroll: true });
  }
  choose(chosen ?? nextQuestion(lists, finding.lesson, skipped));
}

/** What a list now has for an entry, which may be from before the last answer. */
function listed({ thing }, entries = lists[shownList]) {
  return entries.find((each) => each.thing === thing) ?? entries.find((each) => isSamePlace(placeOf(thing), placeOf(each.thing)));
}

function retry() {
  finding.refresh();
  show();
}

/** `move` is how the map should follow. */
function choose(entry, move, options) {
  chosen = entry;
  gallery.mark(entry && listed(entry), options);
  map?.shapes.mark("chosen", entry);
  if (move) map?.shapes[move](entry);
  showQuestion(entry, finding);
}

function answer(entry, yes) {
  if (!entry) return;
  finding.lesson.add(entry.thing, yes);
  const wasAsked = entry === chosen;
  if (wasAsked || (chosen && isSamePlace(placeOf(entry.thing), placeOf(chosen.thing), !yes))) chosen = null;
  learn();
  if (wasAsked) map?.shapes.panTo(chosen);
}

function skip() {
  skipped.push(chosen.thing);
  byId("question").focus({ preventScroll: true });
  // Once all have been skipped, they come round again.
  if (!nextQuestion(lists, finding.lesson, skipped)) skipped = [];
  choose(nextQuestion(lists, finding.lesson, skipped), "panTo");
}

function undo() {
  const { thing } = finding.lesson.undo() ?? {};
  if (!thing) return;
  if (gallery.focusedAt !== null) byId("question").focus({ preventScroll: true });
  // What was added on the map was never a question.
  chosen = thing.isClicked ? null : entryOf(thing, thing.match >= FOUND_MATCH ? "found" : "doubtful");
  learn();
}

function forget() {
  if (!confirm(`Forget your ${counted(finding.lesson.answers.length, "answer")}?`)) return;
  finding.lesson.forget();
  chosen = null;
  learn();
}

function learn() {
  put(byId("alert"));
  tip();
  retry();
}

async function addMissed(longitude, latitude) {
  const own = finding;
  let thing;
  try {
    thing = await call(`thing-at?${parameters({ longitude, latitude, ...dates(own.asked) })}`);
  } catch (error) {
    return error.reason === "INVALID_INPUT" || fail(error);
  }
  if (own !== finding) return;
  if (!thing) return tip("There is no imagery there.");
  const entry = entryOf({ ...thing, isClicked: true }, "confirmed");
  if (map.shapes.isTooSmall(entry)) {
    map.shapes.zoomTo(entry);
    return tip(`${CLICK} right on it, now that it is closer.`);
  }
  answer(entry, true);
  tip("Added as a yes.", h("button", { onclick: undo }, "Undo"));
}

function tip(...content) {
  put(byId("map-tip"), content.length ? content : finding.asked.q || finding.lesson.hasFinder ? `${CLICK} one that it missed.` : `${CLICK} an example to teach it.`);
}

async function saveFinder() {
  const { asked, lesson } = finding;
  put(byId("alert"));
  await lesson.taught().then(({ finder }) => {
    save(new Blob([`${JSON.stringify(finder)}\n`]), asked.finder ? finderName(asked.finder) : `${nameFor(asked.q, "things")}.finder`);
  }, fail);
}

const downloaded = ({ found, doubtful }) => (withDoubtful.checked ? found.concat(doubtful) : found);

function showDownloads() {
  section.querySelector(".download-bar").hidden = !finding.things || !(lists.found.length + lists.doubtful.length);
  doubtfulSwitch.hidden = !lists.doubtful.length;
  put(downloadCount, counted(downloaded(lists).length, "thing"));
}

async function layer() {
  const own = finding;
  await own.working;
  // A layer that lacks some ground would look whole.
  if (own.failure) throw own.failure;
  const { q, finder } = own.asked;
  const settings = { min_match: withDoubtful.checked ? LEAST_MATCH : FOUND_MATCH, ...(finder && { finder: finderName(finder) }) };
  return {
    rows: downloaded(sorted(own)).map(({ thing: { tile_side, isClicked, isArea, ...fields }, kind }) => ({ ...fields, answer: kind === "confirmed" ? "yes" : "" })),
    layer: { query: q || "things", coloured_by: "match", settings },
  };
}

function card(entry) {
  const { thing, kind } = entry;
  const verdict = { confirmed: "✓ Yes", rejected: "✕ No" }[kind] ?? chance(thing.match);
  const quick = (yes, sign, name) => h("button", { tabindex: -1, "aria-label": name, title: name, onclick: () => answer(entry, yes) }, sign);
  return {
    label: `${kind}, ${chance(thing.match)} likely`,
    content: [pictureOf(thing), h("span.badge", null, verdict), sizeOf(thing) && h("span.badge.size", null, sizeOf(thing))],
    extras: h("span.quick", null, kind !== "confirmed" && quick(true, "✓", "This is one"), kind !== "rejected" && quick(false, "✕", "This is not one")),
  };
}

function emptiness(list) {
  if (list !== "found") return notice(`None are ${list}`);
  const isFiltered = Object.keys(NO_FILTERS).some((name) => finding.asked[name]);
  const advice = lists.doubtful.length ? "Some places are doubtful. Answer for those above, and it will learn." : `Try other words${map ? ", or point one out on the map" : ""}.`;
  return notice("None found", h("p", null, advice), isFiltered && h("button", { onclick: () => go(NO_FILTERS) }, "Clear the filters"));
}

function intro() {
  return [
    h("h1", null, "Find every one"),
    h("p.lead", null, `Name a kind of thing above, and get each one ${map ? "on the map" : "as a close-up"}, with a count. Then answer yes or no to teach it what you mean.`),
    suggestions(SUGGESTED, (q) => go({ q })),
    h("p.faint", null, map && `No words for it? ${CLICK} a few examples on the map. `, "Taught it before? ",
      h("button.link", { onclick: () => byId("finder-file").click() }, "Open a saved finder"), "."),
  ];
}
