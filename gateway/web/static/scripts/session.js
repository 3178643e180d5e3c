// Keeps the key. It is in web storage, which is private to this port, and not in a cookie, which all ports share.

const NAME = "skycaption-key";
let held = null;

/** Storage throws where the user has blocked it. The key then lasts as long as the page. */
function stored(action) {
  try {
    return action();
  } catch {
    return null;
  }
}

export function currentKey() {
  return stored(() => sessionStorage.getItem(NAME) ?? localStorage.getItem(NAME)) ?? held;
}

export function keepKey(key, { lasting }) {
  forgetKey();
  held = key;
  stored(() => (lasting ? localStorage : sessionStorage).setItem(NAME, key));
}

export function forgetKey() {
  held = null;
  stored(() => [sessionStorage, localStorage].forEach((storage) => storage.removeItem(NAME)));
}
