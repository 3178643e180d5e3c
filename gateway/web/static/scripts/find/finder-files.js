// Finders that the user has opened. The address holds only a name for one, and the tab keeps the rest.

import { Failure } from "../shell/api.js";
import { stored } from "../shell/session.js";

const PREFIX = "skycaption-finder-";
// It must fit in one call to the server.
const MOST_BYTES = 30 * 2 ** 20;
const held = new Map();

/** Reads and keeps a finder's file, and gives what the address should hold. */
export async function keepFinder(file) {
  const refusal = (why) => new Failure("BAD_FINDER", `${file.name} ${why}`);
  if (file.size > MOST_BYTES) throw refusal("is over 30 MB, which is too large for this page. Use “skycaption find --finder”.");
  const finder = await file.text().then(JSON.parse).catch(() => null);
  if (!isWhole(finder)) throw refusal("is not a whole finder. Open a file that “Save finder” or “skycaption teach” made.");
  const key = crypto.getRandomValues(new Uint32Array(1))[0].toString(36);
  held.set(key, { name: file.name, finder });
  // If there is no room, it lasts until the page is reloaded.
  stored(() => {
    for (const old of Object.keys(sessionStorage).filter((name) => name.startsWith(PREFIX))) sessionStorage.removeItem(old);
    sessionStorage.setItem(PREFIX + key, JSON.stringify(held.get(key)));
  });
  return { finder: key, q: finder.text ?? "" };
}

export const openedFinder = (key) => kept(key)?.finder ?? null;

export const finderName = (key) => kept(key)?.name ?? "not in this tab";

function kept(key) {
  if (!held.has(key)) held.set(key, stored(() => JSON.parse(sessionStorage.getItem(PREFIX + key))));
  return held.get(key);
}

/** As far as the page reads it. The server judges the rest. */
function isWhole(finder) {
  const isLesson = (lesson) => Array.isArray(lesson?.marks) && lesson.marks.every(Boolean);
  return Number.isInteger(finder?.skycaption_finder) && typeof (finder.text ?? "") === "string" && Array.isArray(finder.lessons) && finder.lessons.every(isLesson);
}
