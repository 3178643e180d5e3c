// Starts the page, and keeps its parts in step with the address.

import { asksSomething, go, NO_FILTERS, NO_QUERY, onAddress, searchKey, state } from "./address.js";
import { call, onRecovery, patientCall } from "./api.js";
import { setUpCutoff, showCutoff } from "./cutoff.js";
import { setUpDetail, showDetail } from "./detail.js";
import { byId, h, isPlainClick, put } from "./dom.js";
import { offerFilters, setUpFilters, showFilters } from "./filters.js";
import { dimBelow, pointAtCard, setUpGrid, showGrid } from "./grid.js";
import { showHome } from "./home.js";
import { failureNotice } from "./notice.js";
import { setUpQuery, showExampleCaption, showQuery } from "./query.js";
import { Search } from "./search.js";
import { currentKey, signOut } from "./session.js";
import { signInForm, signInFromLink } from "./sign-in.js";

const STATUS = "v1/status";
// How far down a ranking to look for the hit or the cut-off that an address names.
const DEEPEST = 2000;

const signOutButtons = document.querySelectorAll(".sign-out");
let status = null;
let overview = null;
let search = null;
let shownKey = null;
let captioned = null;
let map = null;

function showGate(content) {
  put(byId("gate"), content);
  byId("app").hidden = byId("query").hidden = content !== null;
  for (const button of signOutButtons) button.hidden = content !== null || !currentKey();
  if (content === null) return;
  status = shownKey = null;
  search?.cancel();
  showDetail((search = null));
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
  const mapModule = found.items_with_place ? await import("./map.js") : null;
  status = found;
  showGate(null);
  offerFilters(status);
  byId("map-pane").hidden = byId("show-map").hidden = !mapModule;
  if (mapModule) map ??= new mapModule.ResultMap(pointAt);
  follow();
  if (!search && !matchMedia("(pointer: coarse)").matches) byId("text").focus();
  try {
    overview = await call("v1/overview");
  } catch (error) {
    fail(error, start);
    if (error.reason === "ACCESS") return;
    const shown = byId("alert").firstChild;
    overview = await patientCall("v1/overview");
    shown.remove();
  }
  map?.setCoverage(overview.coverage);
  if (status && !search) showHome(status, overview);
}

function follow() {
  if (!status) return;
  put(byId("alert"));
  if (shownKey !== searchKey()) {
    shownKey = searchKey();
    search?.cancel();
    search = asksSomething(state()) ? new Search(state(), showSearch) : null;
    showQuery();
    showFilters();
    byId("home").hidden = Boolean(search);
    byId("results").hidden = !search;
    scrollTo(0, 0);
    if (search) return search.more();
    showHome(status, overview);
    showSearch();
  } else if (search?.failure) {
    // Asking for the same again is a way to try again.
    search.more();
  }
  showCutoff(search);
  showDetail(search);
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

setUpQuery(fail);
setUpFilters();
setUpGrid(pointAt);
setUpDetail();
setUpCutoff((cut) => {
  dimBelow(cut);
  map?.cutAt(cut);
}, fail);
onAddress(follow);
onRecovery(() => {
  byId("alert").querySelector("[data-reason=DOWN]")?.remove();
  if (search?.failure?.reason === "DOWN") search.more();
});
// Pasting the link into an open tab changes only the fragment, which does not load the page again.
addEventListener("hashchange", start);
// Another tab has signed in.
addEventListener("storage", ({ newValue }) => newValue && !status && start());
byId("brand").addEventListener("click", (event) => {
  if (!isPlainClick(event)) return;
  event.preventDefault();
  go({ ...NO_QUERY, ...NO_FILTERS, mode: "", overlaps: "" });
});
for (const button of signOutButtons) button.addEventListener("click", signOut);
start();
