// The tabs for searching, finding and comparing dates. Each comes back as it was left.

import { addressOf, BLANK, go, state, task } from "./address.js";
import { byId, h, isPlainClick, put } from "./dom.js";
import { stored } from "./session.js";

const TASKS = {
  search: { name: "Search", title: "Rank pictures by a sentence or an image", hint: "Describe what to find" },
  find: { name: "Find", title: "Find and count every thing of a kind", hint: "A kind of thing, such as swimming pool" },
  changes: { name: "Changes", title: "Compare two dates", hint: "Optional words, such as buildings" },
};

const KEPT = "skycaption-tasks";
/** What each task that is in use was last asked. */
const kept = stored(() => JSON.parse(sessionStorage.getItem(KEPT))) ?? {};
let shown = null;

/** The address's changes for going to a task. One that is not yet in use takes the words, the area and what else it can. */
export function switchTo(name) {
  if (name === task()) return {};
  if (kept[name]) return { ...BLANK, ...kept[name] };
  const { q, area, finder, since, until } = state();
  return { ...BLANK, q, area, ...(name !== "search" && { do: name, finder }), ...(name !== "changes" && { since, until }) };
}

/** Words that were typed and not sent are meant for the task that is chosen next. */
function typedFor(wanted) {
  const q = byId("text").value.trim();
  return q && q !== state().q && q !== wanted.q ? { q, finder: "", cut: "", list: "" } : {};
}

const tabs = Object.entries(TASKS).map(([key, { name, title }]) => h("a", {
  title,
  "data-task": key,
  onclick(event) {
    if (!isPlainClick(event)) return;
    event.preventDefault();
    if (key !== task()) go({ ...switchTo(key), ...typedFor(switchTo(key)) });
  },
}, name));
put(byId("tasks"), tabs);

function keep({ name, asked }, hasWork) {
  const isInUse = hasWork || Object.entries(asked).some(([field, value]) => field !== "do" && value.length);
  kept[name] = isInUse ? asked : null;
  stored(() => sessionStorage.setItem(KEPT, JSON.stringify(kept)));
}

/** Call it while the last task is still on the screen: one that is taught by clicks alone has nothing in its address. */
export function showTasks() {
  if (shown && shown.name !== task()) keep(shown, document.querySelector(".task:not([hidden])"));
  keep((shown = { name: task(), asked: state() }), false);
  document.body.dataset.task = task();
  byId("text").placeholder = TASKS[task()].hint;
  for (const tab of tabs) {
    tab.href = addressOf(switchTo(tab.dataset.task));
    tab.ariaCurrent = tab.dataset.task === task() ? "page" : null;
  }
}
