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
  return held ?? stored(() => sessionStorage.getItem(NAME) ?? localStorage.getItem(NAME));
}

export function keepKey(key, { lasting }) {
  held = key;
  stored(() => {
    sessionStorage.removeItem(NAME);
    (lasting ? localStorage : sessionStorage).setItem(NAME, key);
    held = null;
  });
}

export function forgetKey() {
  held = null;
  stored(() => [sessionStorage, localStorage].forEach((storage) => storage.removeItem(NAME)));
}
