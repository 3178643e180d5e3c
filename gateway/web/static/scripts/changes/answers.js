// What the user has said of changes. These teach no finder: a "no" may only mean that the thing was there all along.

import { randomName } from "../finder/lesson.js";
import { readAll, write } from "../finder/storage.js";
import { counted } from "../shell/format.js";

// One record for each answer, so that two of the browser's tabs never write over each other.
const STORE = "changes";
let all = (await readAll(STORE)).sort((one, other) => one.time - other.time);
let isStored = true;

/** Words and a finder of those words ask the same question, so they share their answers. */
export const subjectOf = (words, lesson) => words.toLowerCase() || (lesson?.name ?? "");

/** Each is `{change, answer, byObject, isSaved}`, the earliest first. A later one for the same change replaces the earlier. */
export const answersFor = (subject) => all.filter((each) => each.subject === subject);

/** False if the browser has refused to keep any. */
export const areStored = () => isStored;

/** An answer that comes from a file has its own `time`. */
export function addAnswer({ subject, change, answer, byObject, time = Math.max(Date.now(), (all.at(-1)?.time ?? 0) + 1), isSaved = false }) {
  const record = { id: randomName(), subject, change, answer, byObject, time, isSaved };
  all = all.toSpliced(all.findLastIndex((each) => each.time <= time) + 1, 0, record);
  keep(record);
}

export function takeBack(record) {
  all = all.filter((each) => each !== record);
  write(STORE, record.id, null);
}

export function markSaved(records) {
  for (const record of records) keep(Object.assign(record, { isSaved: true }));
}

async function keep(record) {
  if (!(await write(STORE, record.id, record))) isStored = false;
}

const unsaved = () => all.filter(({ isSaved }) => !isSaved).length;

addEventListener("beforeunload", (event) => !isStored && unsaved() && event.preventDefault());
addEventListener("click", (event) => {
  const count = !event.cancelBubble && event.target.closest?.(".sign-out") && unsaved();
  if (count && !confirm(`Signing out forgets ${counted(count, "unsaved answer")} about changes. Sign out?`)) event.stopPropagation();
}, { capture: true });
