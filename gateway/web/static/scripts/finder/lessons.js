// All the finders that this browser has worked on. The address holds only the words, or a name for an opened file.

import { call, Failure } from "../shell/api.js";
import { counted } from "../shell/format.js";
import { Lesson, randomName } from "./lesson.js";
import { onOtherTab, readAll } from "./storage.js";

// Those with unsaved answers are all kept, however many there are.
const SAVED_KEPT = 8;
const lessons = new Map((await readAll("answers")).map((record) => [record.key, new Lesson(record)]));

/** The one for an address's words `q`, or for its `finder`. Every tab of the page gets the same one. */
export function lessonFor({ q, finder }) {
  const key = finder ? `finder:${finder}` : `words:${q.toLowerCase()}`;
  if (!lessons.has(key)) lessons.set(key, new Lesson({ key, words: q }));
  return lessons.get(key);
}

/** The changes to the address that bring a lesson back. */
export const addressFor = ({ key, words }) => ({ q: words, finder: key.startsWith("finder:") ? key.slice("finder:".length) : "" });

export const finderName = (finder) => lessons.get(`finder:${finder}`)?.name ?? "not in this browser";

const latestFirst = () => [...lessons.values()].filter(({ time }) => time).sort((one, other) => other.time - one.time);

export const unsavedLessons = () => latestFirst().filter(({ isUnsaved }) => isUnsaved);

/** Has the server check a finder's file, keeps it, and gives what the address should hold. */
export async function keepFinder(file) {
  const parsed = await file.text().then(JSON.parse).catch(() => null);
  // The server words the refusal of whatever is no finder.
  const finder = parsed?.constructor === Object ? parsed : {};
  const { text } = await call("v1/review", { body: { finder } }).catch((error) => {
    if (error.reason === "TOO_LARGE") throw new Failure("BAD_FINDER", `${file.name} is too large for this page. Use “skycaption find --finder”.`);
    throw error.reason === "INVALID_INPUT" ? new Failure("BAD_FINDER", error.message.replace(/^The finder(?= )/, () => file.name)) : error;
  });
  const lesson = new Lesson({ key: `finder:${randomName()}`, words: text, name: file.name });
  lessons.set(lesson.key, lesson);
  await lesson.open(finder);
  return addressFor(lesson);
}

for (const lesson of latestFirst().filter(({ isUnsaved }) => !isUnsaved).slice(SAVED_KEPT)) lesson.erase();

onOtherTab((key, record) => {
  if (lessons.has(key)) lessons.get(key).takeOver(record);
  else if (record) lessons.set(key, new Lesson(record));
});
addEventListener("beforeunload", (event) => unsavedLessons().some(({ isStored }) => !isStored) && event.preventDefault());
addEventListener("click", (event) => {
  const count = event.target.closest?.(".sign-out") && unsavedLessons().length;
  if (count && !confirm(`Signing out forgets the unsaved answers for ${counted(count, "finder")}. Sign out?`)) event.stopPropagation();
}, { capture: true });
