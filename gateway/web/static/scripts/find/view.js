// Finding every thing of a kind, and teaching it: the question, the grid and the map, kept in step.

import { keepFinder, lessonFor } from "../finder/lessons.js";
import { showEstimate } from "../sample/estimate.js";
import { checkSample, showSample } from "../sample/view.js";
import { go, NO_FILTERS, NO_QUERY, state } from "../shell/address.js";
import { call } from "../shell/api.js";
import { byId, h, put } from "../shell/dom.js";
import { showIntro } from "../shell/intro.js";
import { dates, parameters } from "../shell/narrowing.js";
import { failureNotice, notice } from "../shell/notice.js";
import { isLayer } from "../zones/layer-files.js";
import { Zones } from "../zones/view.js";
import { Cards } from "./cards.js";
import { asSent, Downloads } from "./downloads.js";
import { Finding } from "./finding.js";
import { answersIn, CLICK, intro } from "./intro.js";
import { showProgress } from "./progress.js";
import { setUpQuestion, showQuestion } from "./question.js";
import { entryOf, isAnswered, KINDS, nextQuestion, sorted, unchecked } from "./sorting.js";

const LISTS = ["found", "doubtful", "rejected", "polygons"];
const section = byId("find");
const openList = (name) => go({ list: name === "found" ? "" : name }, { replace: true });
const listButtons = LISTS.map((name) => h("button", { "data-kind": name, onclick: () => openList(name) }));
const cards = new Cards(section.querySelector(".gallery"), {
  onChoose: (entry, isPressed) => choose(entry, isPressed ? "zoomTo" : "panTo"),
  onPoint: (entry) => map?.shapes.mark("pointed", entry),
  onAnswer: answer,
});
let fail = null;
let downloads = null;
let zones = null;
let map = null;
let finding = null;
let findingKey = null;
let lists = null;
let chosen = null;
let skipped = new Set();
let isFramed = false;

export function setUpFind(onFailure) {
  fail = onFailure;
  put(byId("lists"), listButtons);
  downloads = new Downloads(section.querySelector(".download-bar"), fail);
  zones = new Zones(byId("zones"), { onChange: show, onFailure: fail });
  const say = (word) => () => answer(chosen, word);
  setUpQuestion({ yes: say("yes"), no: say("no"), same: say("duplicate"), skip, undo, forget, "save-finder": saveFinder });
  byId("stop").addEventListener("click", ({ detail }) => detail > 1 || (finding.activity ? finding.stop() : finding.resume()));
  byId("check-sample").addEventListener("click", () => checkSample(finding, lists));
  for (const [button, input] of [["open-finder", "finder-file"], ["open-polygons", "polygons-file"]]) {
    byId(button).addEventListener("click", () => byId(input).click());
    byId(input).addEventListener("change", async ({ target }) => {
      if (target.files.length) await (input === "finder-file" ? openFinder : openPolygons)([...target.files]);
      target.value = "";
    });
  }
}

/** Takes what was dropped on the page: a finder, or the files of a polygon layer. */
export const openFiles = async (files) => ((await isLayer(files)) ? openPolygons : openFinder)(files);

async function openFinder([file]) {
  await keepFinder(file).then((opened) => go({ ...NO_QUERY, ...opened }), fail);
}

async function openPolygons(files) {
  put(byId("alert"));
  if (await zones.open(files)) openList("polygons");
}

/** `asked` is null when the page does something else. The search then goes on out of sight. */
export function showFind(asked, page) {
  map = page.map;
  const wasInSight = Boolean(finding?.isInSight);
  if (!asked) {
    if (!wasInSight) return;
    finding.isInSight = false;
    section.hidden = true;
    showIntro(null);
    showSample(null);
    map?.shapes.show([]);
    return zones.draw(map, false);
  }
  const key = JSON.stringify([asked.q, asked.finder, asked.area, asked.since, asked.until]);
  if (key === findingKey && wasInSight) return page.retries && finding.failure ? finding.catchUp() : show();
  if (key !== findingKey) {
    finding?.cancel();
    showSample(null);
    [finding, findingKey, chosen, skipped] = [new Finding(asked, lessonFor(asked), show), key, null, new Set()];
  }
  [finding.isInSight, isFramed] = [true, Boolean(asked.area)];
  finding.catchUp();
  tip();
  if (document.activeElement === document.body) byId("question").focus({ preventScroll: true });
}

function show() {
  if (!finding.isInSight) return;
  const { asked, lesson, shown, failure, activity } = finding;
  if (failure?.reason === "ACCESS") return fail(failure);
  section.hidden = !asked.q && !asked.finder && !lesson.history.length;
  showIntro(section.hidden && intro(Boolean(map), show));
  section.ariaBusy = finding.isBusy;
  lists = sorted(finding);
  const list = LISTS.find((name) => name === state().list && (name !== "polygons" || zones.layer)) ?? "found";
  const entries = list === "found" ? lists.found.concat(lists.glimpsed) : lists[list] ?? [];
  const onMap = [...(list === "rejected" ? lists.rejected : []), ...lists.found, ...lists.doubtful, ...lists.glimpsed];
  map?.shapes.show(onMap, { onChoose: (entry) => choose(entry, null, { reveal: true }), onGround: addMissed });
  if (!isFramed && onMap.length && shown?.searched) {
    isFramed = true;
    // Someone who is clicking examples has put the map where they want it.
    if (lesson.words || lesson.name) map?.shapes.frameAll();
  }

  const hasFailed = Boolean(failure) && !shown?.searched && !lesson.history.length;
  for (const id of ["question", "tally", "progress"]) byId(id).hidden = hasFailed;
  for (const button of listButtons) {
    const { kind } = button.dataset;
    const count = kind === "polygons" ? zones.count : lists[kind].length;
    put(button, h("strong", null, count.toLocaleString("en")), ` ${kind}`, kind === "found" && !shown?.isWhole && " so far");
    button.ariaPressed = kind === list;
    button.hidden = ["rejected", "polygons"].includes(kind) && kind !== list && !count;
  }
  byId("open-polygons").hidden = !map || Boolean(zones.layer);
  showProgress(finding, lists);
  showEstimate(finding, lists);
  showSample(finding, lists);
  put(section.querySelector(".notes"),
    failure && failureNotice(failure, () => finding.catchUp(), asked.finder || lesson.history.length ? "That finder cannot be used" : "That cannot be looked for"),
    shown?.notes.map((note) => h("p.remark", null, note)),
    shown?.isWhole && list !== "polygons" && !entries.length && emptiness(list));
  cards.show(entries, lists.byId, `${findingKey} ${list}`, list === "found" && !entries.length && Boolean(activity) && !shown?.isWhole);
  zones.show(list === "polygons", shown, asSent(lists.found.concat(lists.doubtful)));
  zones.draw(map, true);
  downloads.show(finding, lists, list === "polygons" ? zones : null);
  choose(stillAsked() ?? nextQuestion(lists, skipped));
}

/** A question stays until some answer settles it, so that a key never answers for a picture that has only just come. */
function stillAsked() {
  if (!chosen) return null;
  const [now, { standing, lesson }] = [lists.byId.get(chosen.thing.id), finding];
  if (standing?.version !== lesson.version && chosen.isUndone) return chosen;
  const isSettled = now ? isAnswered(now) : standing?.answered.has(chosen.thing.id);
  return isSettled && !isAnswered(chosen) && !chosen.isUndone ? null : now ?? chosen;
}

/** `move` is how the map should follow. */
function choose(entry, move, options) {
  chosen = entry;
  cards.mark(entry, options);
  map?.shapes.mark("chosen", entry);
  if (move) map?.shapes[move](entry);
  const left = unchecked(lists);
  const found = left.filter(({ kind }) => kind === "found").length;
  showQuestion(entry, finding, lists, { found, doubtful: left.length - found });
}

function answer({ thing, kind }, word) {
  const [wasAsked, isInGrid] = [thing.id === chosen?.thing.id, cards.hasFocus];
  if (wasAsked) chosen = null;
  put(byId("alert"));
  tip();
  const step = kind === KINDS[word] ? show() : finding.lesson.answer(thing, word);
  if (wasAsked && isInGrid) cards.step();
  else if (wasAsked) map?.shapes.panTo(chosen);
  return step;
}

function skip() {
  if (chosen) skipped.add(chosen.thing.id);
  else skipped.clear();
  byId("question").focus({ preventScroll: true });
  choose(nextQuestion(lists, skipped), "panTo");
}

function undo() {
  const { answers: [{ thing } = {}], square } = finding.lesson.history.at(-1);
  byId("question").focus({ preventScroll: true });
  // What was added on the map was never a question.
  if (!square) chosen = thing.isAdded || !thing.box ? null : { ...entryOf(thing), isUndone: true };
  finding.lesson.undo();
  tip(...(square ? [`Square ${square.number} is unchecked again.`] : []));
}

function forget() {
  if (!confirm(`Forget your ${answersIn(finding.lesson)}?`)) return;
  [chosen, skipped] = [null, new Set()];
  finding.lesson.forget();
  tip();
}

async function addMissed(longitude, latitude) {
  const own = finding;
  let thing;
  try {
    thing = await call(`thing-at?${parameters({ longitude, latitude, ...dates(own.asked) })}`);
  } catch (error) {
    return error.reason === "INVALID_INPUT" || fail(error);
  }
  if (own !== finding || !own.isInSight) return;
  if (!thing) return tip("There is no imagery there.");
  const entry = entryOf({ ...thing, isAdded: true });
  if (map.shapes.isTooSmall(entry)) {
    map.shapes.zoomTo(entry);
    return tip(`${CLICK} right on it, now that it is closer.`);
  }
  const before = lists.found.length;
  const step = answer(entry, "yes");
  await own.reviewed().catch(() => {});
  if (own !== finding || own.failure || step !== own.lesson.history.at(-1)) return;
  tip(outcomeOf(thing, before), h("button", { onclick: () => step === own.lesson.history.at(-1) && undo() }, "Undo"));
}

/** What a click did to the count, now that the server has placed it. */
function outcomeOf({ source, x, y }, before) {
  if (finding.shown?.isOfAreas) return "Marked as a yes. Its area comes once the finder has learnt.";
  if (lists.found.length > before) return "Added as a yes.";
  const isListed = lists.found.some(({ thing }) => thing.source === source && thing.x === x && thing.y === y);
  return isListed ? "That one was counted already. It is now a yes." : "That is outside the searched ground, so it only teaches.";
}

function tip(...content) {
  const { words, name, history } = finding.lesson;
  put(byId("map-tip"), content.length ? content : words || name || history.length ? `${CLICK} one that it missed.` : `${CLICK} an example to teach it.`);
}

async function saveFinder() {
  const button = byId("save-finder");
  put(byId("alert"));
  button.ariaBusy = true;
  put(button, finding.isBehind ? "Saving, once it has learnt…" : "Saving…");
  await finding.lesson.save(finding.filter).catch(fail);
  button.ariaBusy = false;
  put(button, "Save finder");
}

function emptiness(list) {
  if (list !== "found") return notice(`None are ${list}`);
  const isFiltered = Object.keys(NO_FILTERS).some((name) => finding.asked[name]);
  const advice = lists.doubtful.length ? "Some places are doubtful. Answer for those above, and it will learn." : `Try other words${map ? ", or point one out on the map" : ""}.`;
  return notice("None found", h("p", null, advice), isFiltered && h("button", { onclick: () => go(NO_FILTERS) }, "Clear the filters"));
}
