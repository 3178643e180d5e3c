// The tabs for searching, finding and comparing dates.

import { addressOf, go, NO_QUERY, state, task } from "./address.js";
import { byId, h, isPlainClick, put } from "./dom.js";

const TASKS = {
  search: { name: "Search", title: "Rank pictures by a sentence or an image", hint: "Describe what to find" },
  find: { name: "Find", title: "Find and count every thing of a kind", hint: "A kind of thing, such as swimming pool" },
  changes: { name: "Changes", title: "Compare two dates", hint: "Optional words, such as buildings" },
};

/** The words and the area go along to another task, and so do the dates if it has them. */
export function switchTo(name) {
  if (name === task()) return {};
  const own = { ...NO_QUERY, mode: "", overlaps: "", before: "", after: "", doubtful: "" };
  return { ...own, q: state().q, do: name === "search" ? "" : name, ...(name === "changes" && { since: "", until: "" }) };
}

const tabs = Object.entries(TASKS).map(([key, { name, title }]) => h("a", {
  title,
  "data-task": key,
  onclick(event) {
    if (!isPlainClick(event)) return;
    event.preventDefault();
    if (key !== task()) go({ ...switchTo(key), q: byId("text").value.trim() });
  },
}, name));
put(byId("tasks"), tabs);

export function showTasks() {
  document.body.dataset.task = task();
  byId("text").placeholder = TASKS[task()].hint;
  for (const tab of tabs) {
    tab.href = addressOf(switchTo(tab.dataset.task));
    tab.ariaCurrent = tab.dataset.task === task() ? "page" : null;
  }
}
