// Keeps the key. It is in web storage, which is private to this port, and not in a cookie, which all ports share.

const NAME = "skycaption-key";
// A mark that lasts from signing in to signing out. The browser holds it, and each tab a copy.
const VISIT = "skycaption-visit";
/** Where answers and finders are kept. */
export const DATABASE = "skycaption-work";
let held = null;

/** Storage throws where the user has blocked it. The key then lasts as long as the page. */
export function stored(action) {
  try {
    return action();
  } catch {
    return null;
  }
}

export function currentKey() {
  return held ?? stored(() => sessionStorage.getItem(NAME) ?? localStorage.getItem(NAME));
}

export function keepKey(key, { lasting }) {
  held = key;
  stored(() => {
    sessionStorage.removeItem(NAME);
    (lasting ? localStorage : sessionStorage).setItem(NAME, key);
    held = null;
  });
  joinVisit();
}

/** Forgets the key, the search, and the user's pictures and answers, in every tab. */
export function signOut() {
  stored(() => [NAME, VISIT].forEach((name) => localStorage.removeItem(name)));
  stored(() => indexedDB.deleteDatabase(DATABASE));
  leave();
}

function leave() {
  held = null;
  stored(() => sessionStorage.clear());
  location.replace("/");
}

function joinVisit() {
  stored(() => {
    if (!currentKey()) return;
    localStorage[VISIT] ??= crypto.getRandomValues(new Uint32Array(2)).join("-");
    sessionStorage[VISIT] = localStorage[VISIT];
  });
}

/** Also catches up with a sign-out that happened while this tab showed another site. */
function followVisit() {
  if (stored(() => sessionStorage[VISIT] && sessionStorage[VISIT] !== localStorage[VISIT])) leave();
  else joinVisit();
}

followVisit();
addEventListener("storage", followVisit);
// Back can bring a page up just as it was left, with all that it showed.
addEventListener("pageshow", ({ persisted }) => persisted && location.reload());
