// Starts the page, and keeps its parts in step with the address.

import { asksSomething, go, NO_FILTERS, NO_QUERY, onAddress, searchKey, state, task } from "./shell/address.js";
import { call, onRecovery, patientCall } from "./shell/api.js";
import { openForChanges, setUpChanges, showChanges } from "./changes/view.js";
import { setUpCutoff, showCutoff } from "./search/cutoff.js";
import { setUpDetail, showDetail } from "./search/detail.js";
import { byId, h, isPlainClick, put } from "./shell/dom.js";
import { offerFilters, setUpFilters, showFilters } from "./search/filters.js";
import { openFiles, setUpFind, showFind } from "./find/view.js";
import { cardCount, dimBelow, pointAtCard, setUpGrid, showGrid } from "./search/grid.js";
import { showHome } from "./search/home.js";
import { failureNotice } from "./shell/notice.js";
import { setUpQuery, showExampleCaption, showQuery } from "./search/query.js";
import { Search } from "./search/search.js";
import { currentKey, signOut } from "./shell/session.js";
import { signInForm, signInFromLink } from "./shell/sign-in.js";
import { watchForSilence } from "./shell/silence.js";
import { showTasks, switchTo } from "./shell/tasks.js";

const STATUS = "v1/status";
// No item has this id, so the answer costs next to nothing.
const PROBE = `v1/items?id=${"0".repeat(32)}`;
// How far down a ranking to look for the hit or the cut-off that an address names.
const DEEPEST = 2000;

const signOutButtons = document.querySelectorAll(".sign-out");
let status = null;
let overview = null;
let search = null;
let shownKey = null;
let shownTask = null;
/** The latest search, which outlasts a visit to another task. */
let latest = null;
/** For each task: what it was asked when it was left, its scroll, and the map's view. */
const places = {};
let captioned = null;
let map = null;

function showGate(content) {
  put(byId("gate"), content);
  byId("app").hidden = byId("query").hidden = byId("tasks").hidden = content !== null;
  for (const button of signOutButtons) button.hidden = content !== null || !currentKey();
  if (content === null) return;
  latest?.search.cancel();
  status = shownKey = shownTask = latest = null;
  showDetail((search = null));
  showOtherTasks();
}

function fail(error, retry) {
  if (error.reason === "ACCESS") return showGate(signInForm(STATUS, start));
  put(byId("alert"), failureNotice(error, retry));
  byId("alert").scrollIntoView({ block: "nearest" });
}

function pointAt(id) {
  pointAtCard(id);
  map?.pointAt(id);
}

async function start() {
  showGate(h("p.notice.faint", null, "Opening the archive…"));
  await signInFromLink(STATUS);
  let found;
  try {
    found = await call(STATUS);
  } catch (error) {
    return showGate(error.reason === "ACCESS" ? signInForm(STATUS, start) : failureNotice(error, start));
  }
  const mapModule = found.items_with_place ? await import("./map/map.js") : null;
  status = found;
  showGate(null);
  offerFilters(status);
  byId("map-pane").hidden = byId("show-map").hidden = !mapModule;
  if (mapModule) map ??= new mapModule.ResultMap(pointAt);
  follow();
  if (!asksSomething(state()) && !state().finder && !state().before && !matchMedia("(pointer: coarse)").matches) byId("text").focus();
  try {
    overview = await call("v1/overview");
  } catch (error) {
    fail(error, start);
    if (error.reason === "ACCESS") return;
    const shown = byId("alert").firstChild;
    overview = await patientCall("v1/overview");
    shown.remove();
  }
  map?.setOverview(overview);
  if (status && !search) showHome(status, overview);
  showOtherTasks();
}

/** Each is told what the address asks of it, or null if it is not the page's task. */
function showOtherTasks({ retries = false } = {}) {
  const views = Object.entries({ find: showFind, changes: showChanges });
  const isOn = ([name]) => Boolean(status) && name === task();
  // They share the map and the introduction, so the one that leaves goes first.
  for (const view of views.sort((one, other) => isOn(one) - isOn(other))) view[1](isOn(view) ? state() : null, { map, overview, retries });
}

function follow() {
  if (!status) return;
  put(byId("alert"));
  const isSwitch = shownTask !== task();
  if (isSwitch && shownTask) places[shownTask] = { key: shownKey, top: scrollY, view: map?.view };
  shownTask = task();
  showTasks();
  if (shownKey !== searchKey()) {
    shownKey = searchKey();
    startSearch();
  } else if (search?.failure) {
    // Asking for the same again is a way to try again.
    search.more();
  }
  showCutoff(search);
  showDetail(search);
  showOtherTasks({ retries: true });
  const place = places[shownTask];
  if (!isSwitch || place?.key !== shownKey) return;
  scrollTo(0, place.top);
  if (place.view) map.view = place.view;
}

function startSearch() {
  const earlier = search;
  search = task() === "search" && asksSomething(state()) ? searchFor(shownKey, earlier) : null;
  showQuery();
  showFilters();
  byId("home").hidden = Boolean(search) || task() !== "search";
  byId("results").hidden = !search;
  const staysInPlace = Boolean(earlier && search?.refines);
  if (!staysInPlace) scrollTo(0, 0);
  if (!search) showHome(status, overview);
  if (search && !search.first) search.more(staysInPlace ? cardCount() : undefined);
  showSearch();
}

function searchFor(key, earlier) {
  if (latest?.key === key) return latest.search;
  latest?.search.cancel();
  const made = new Search(state(), earlier, () => made === search && showSearch());
  latest = { key, search: made };
  return made;
}

function showSearch() {
  if (search?.failure?.reason === "ACCESS") return fail(search.failure);
  showGrid(search);
  map?.show(search);
  showCutoff(search);
  showDetail(search);
  if (!search?.first) return;
  if (captioned !== search) showExampleCaption((captioned = search));
  const { cut, hit } = state();
  const lacking = Number(cut) > search.hits.length || (hit && !search.hits.some(({ id }) => id === hit));
  if (lacking && !search.failure && search.hits.length < DEEPEST) search.more(search.hits.length);
}

setUpQuery(fail, (files) => (task() === "find" ? openFiles : openForChanges)(files));
setUpFind(fail);
setUpChanges(fail);
setUpFilters();
setUpGrid(pointAt);
setUpDetail();
setUpCutoff((cut) => {
  dimBelow(cut);
  map?.cutAt(cut);
}, fail);
onAddress(follow);
watchForSilence(() => call(PROBE).catch(() => {}), (isSilent) => (byId("silence").hidden = !isSilent));
onRecovery(() => {
  byId("alert").querySelector("[data-reason=DOWN]")?.remove();
  if (search?.failure?.reason === "DOWN") search.more();
  if (document.querySelector(".task [data-reason=DOWN]")) showOtherTasks({ retries: true });
});
// Pasting the link into an open tab changes only the fragment, which does not load the page again.
addEventListener("hashchange", start);
// Another tab has signed in.
addEventListener("storage", ({ newValue }) => newValue && !status && start());
byId("brand").addEventListener("click", (event) => {
  if (!isPlainClick(event)) return;
  event.preventDefault();
  go({ ...switchTo("search"), ...NO_QUERY, ...NO_FILTERS, mode: "", overlaps: "" });
});
for (const button of signOutButtons) button.addEventListener("click", signOut);
start();
