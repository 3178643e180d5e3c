// What changed between two dates: the question, the list and the map, kept in step.

import { keepFinder, lessonFor } from "../finder/lessons.js";
import { go, NO_QUERY, searchKey, state } from "../shell/address.js";
import { byId, h, put } from "../shell/dom.js";
import { Gallery } from "../shell/gallery.js";
import { showIntro } from "../shell/intro.js";
import { failureNotice } from "../shell/notice.js";
import { layerIn, openAnswers, saveAnswers } from "./answer-files.js";
import { addAnswer, answersFor, subjectOf, takeBack } from "./answers.js";
import { Comparison } from "./comparison.js";
import { hasDates, setUpDates, showDates } from "./dates.js";
import { setUpDownloads, showDownloads } from "./downloads.js";
import { card } from "./pairs.js";
import { setUpQuestion, showQuestion } from "./question.js";
import { entriesOf, nextUnchecked, placeOf } from "./sorting.js";
import { emptiness, intro, kindsOf, progressOf } from "./summary.js";

const LISTS = ["counted", "doubtful", "rejected"];
const section = byId("changes");
const panel = byId("change-question");
const openList = (name) => go({ list: name === "counted" ? "" : name }, { replace: true });
const listButtons = LISTS.map((name) => h("button", { value: name, onclick: () => openList(name) }));
const gallery = new Gallery(section.querySelector(".gallery"), {
  card,
  onChoose: (entry) => goTo(entry),
  onPoint: (entry) => map?.shapes.mark("pointed", entry),
});
let fail = null;
let map = null;
/** What the address and the archive's days were when last shown. It is null while the page does something else. */
let shown = null;
/** It goes on, and is kept, while the page does something else. */
let comparison = null;
let comparisonKey = null;
let entries = [];
/** The grid: the name of its list, its entries, and how they look. */
let grid = null;
let chosen = null;

const subject = () => subjectOf(comparison.asked.q, comparison.lesson);
const lastAnswer = () => answersFor(subject()).findLast(({ change }) => entries.some(({ id }) => id === placeOf(change)));

export function setUpChanges(onFailure) {
  fail = onFailure;
  put(byId("change-lists"), listButtons);
  setUpDates();
  setUpDownloads(fail);
  setUpQuestion({ yes: () => answer("yes"), no: () => answer("no"), skip: () => goTo(nextUnchecked(grid.entries, chosen)), undo, save }, step);
  byId("change-stop").addEventListener("click", ({ detail }) => detail > 1 || (comparison.activity ? comparison.stop() : comparison.resume()));
  byId("answers-file").addEventListener("change", async ({ target }) => {
    if (target.files.length) await openForChanges(target.files, { isAnswers: true });
    target.value = "";
  });
}

/** Takes a finder, or saved answers. */
export async function openForChanges([file], { isAnswers = false } = {}) {
  try {
    const layer = await layerIn(file);
    go(layer || isAnswers ? withFinder(openAnswers(layer, file.name)) : { ...NO_QUERY, ...(await keepFinder(file)) });
  } catch (error) {
    fail(error);
  }
}

const withFinder = (changes) => ({ ...changes, finder: changes.q === state().q ? state().finder : "" });

/** `asked` is null when the page does something else. */
export function showChanges(asked, page) {
  const [last, days] = [shown, page.overview?.days ?? null];
  [map, shown] = [page.map, asked && { key: searchKey(), days }];
  if (!asked) return last && clear();
  if (!last) map?.unfold(true);
  if (last?.key !== shown.key || last.days !== days) showDates(asked, days, map, { anew: !last });
  if (!hasDates(asked)) {
    clear();
    return showIntro(intro(days, Boolean(map)));
  }
  showIntro(null);
  const lesson = lessonFor(asked);
  // What was taught in Find meanwhile makes it another comparison.
  const key = [shown.key, lesson.history.at(-1)?.id].join();
  if (key !== comparisonKey) compare(asked, asked.finder || lesson.history.length ? lesson : null, key);
  else if (page.retries && comparison.failure) comparison.resume();
  else show();
}

function clear() {
  section.hidden = true;
  map?.shapes.show([]);
  showIntro(null);
}

function compare(asked, lesson, key) {
  const earlier = comparison;
  const made = new Comparison(asked, lesson, () => made === comparison && shown && hasDates(state()) && show());
  [comparison, comparisonKey, grid, chosen] = [made, key, null, null];
  earlier?.stop();
  made.resume();
}

function show() {
  const { first, activity, failure, isWhole, isStopped } = comparison;
  if (failure?.reason === "ACCESS") return fail(failure);
  entries = entriesOf(comparison, answersFor(subject()));
  const list = LISTS.find((name) => name === state().list) ?? "counted";
  const of = (name) => entries.filter((entry) => entry.list === name);
  section.hidden = false;
  section.ariaBusy = Boolean(activity);
  byId("change-count").hidden = !first;
  for (const button of listButtons) {
    const [name, count] = [button.value, of(button.value).length];
    put(button, h("strong", null, count.toLocaleString("en")), name === "counted" ? ` change${count === 1 ? "" : "s"}${isWhole ? "" : " so far"}` : ` ${name}`);
    button.ariaPressed = name === list;
    button.hidden = name !== "counted" && name !== list && !count;
  }
  put(byId("change-kinds"), kindsOf(entries));
  const bar = section.querySelector("progress");
  bar.hidden = !activity;
  if (comparison.done > 0 && comparison.done < 1) bar.value = comparison.done;
  else bar.removeAttribute("value");
  put(byId("change-ground"), progressOf(comparison));
  byId("change-stop").hidden = !activity && !isStopped;
  byId("change-stop").textContent = activity ? "Stop" : "Continue";
  showGrid(list);
  put(section.querySelector(".notes"),
    failure && failureNotice(failure, () => comparison.resume(), "These cannot be compared"),
    first?.notes.map((note) => h("p.remark", null, note)),
    isWhole && !grid.entries.length && Boolean(first.compared.square_metres ?? first.compared.pixels) && emptiness(list, entries));
  const onMap = entries.filter((entry) => entry.list === "counted" || entry.list === list);
  map?.shapes.show(onMap, { onChoose: (entry) => choose(entry, { reveal: true }) });
  showDownloads(comparison, entries);
  const wasHidden = panel.hidden;
  panel.hidden = !grid.entries.length && !entries.some((entry) => entry.answer);
  if (wasHidden && document.activeElement.matches("body, #dates button")) panel.focus({ preventScroll: true });
  choose(entries.find(({ id }) => id === chosen?.id) ?? nextUnchecked(grid.entries));
}

/** A card that is answered stays where it is until another list is opened. */
function showGrid(list) {
  const anew = list !== grid?.list;
  if (anew) chosen = null;
  const held = new Set(anew ? [] : grid.entries.map(({ id }) => id));
  const listed = entries.filter((entry) => entry.list === list || held.has(entry.id));
  const isLoading = !listed.length && Boolean(comparison.activity) && !comparison.isWhole;
  const looks = [isLoading, ...listed.map(({ id, answer }) => id + answer)].join();
  if (!anew && looks === grid.looks) return;
  const focus = gallery.focusedAt;
  grid = { list, entries: listed, looks };
  gallery.show(listed, { anew, isLoading });
  if (focus !== null && !anew && listed[focus]) gallery.focusAt(focus);
}

function choose(entry, options) {
  chosen = entry;
  gallery.mark(grid.entries.find(({ id }) => id === entry?.id) ?? null, options);
  map?.shapes.mark("chosen", entry);
  showQuestion(entry, { listed: grid.entries, entries, answers: answersFor(subject()), canUndo: Boolean(lastAnswer()), isWhole: comparison.isWhole });
}

/** The map goes along, and so does the keyboard's focus if it is in the grid. */
function goTo(entry) {
  const [focus, index] = [gallery.focusedAt, grid.entries.findIndex(({ id }) => id === entry?.id)];
  map?.shapes.mark("pointed", null);
  choose(entry, { turn: true });
  if (focus !== null && index >= 0 && index !== focus) gallery.focusAt(index);
  if (!entry?.footprint) return;
  map?.unfold(true);
  map?.shapes.zoomTo(entry);
}

function step(by) {
  const index = grid.entries.findIndex(({ id }) => id === chosen?.id);
  const entry = index < 0 ? grid.entries.at(by < 0 ? -1 : 0) : grid.entries[index + by];
  if (entry) goTo(entry);
}

function answer(word) {
  const answered = chosen;
  addAnswer({ subject: subject(), change: answered.change, answer: word, byObject: comparison.first.by_object });
  put(byId("alert"));
  show();
  goTo(nextUnchecked(grid.entries, answered));
}

function undo() {
  const last = lastAnswer();
  takeBack(last);
  show();
  goTo(entries.find(({ id }) => id === placeOf(last.change)) ?? chosen);
}

function save() {
  saveAnswers(subject(), comparison.asked);
  panel.focus({ preventScroll: true });
  show();
}
