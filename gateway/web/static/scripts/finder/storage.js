// Keeps answers and finders in the browser, where they outlast the tab. Web storage is too small for a finder.

import { DATABASE } from "../shell/session.js";

const STORES = ["answers", "finders", "changes"];
const otherTabs = new BroadcastChannel(DATABASE);
const opening = new Promise((resolve, reject) => {
  const request = indexedDB.open(DATABASE);
  request.onupgradeneeded = () => STORES.forEach((name) => request.result.createObjectStore(name));
  request.onsuccess = () => {
    // Signing out deletes it, which waits for every tab to let go.
    request.result.onversionchange = () => request.result.close();
    resolve(request.result);
  };
  request.onerror = () => reject(request.error);
});

async function transact(store, mode, action) {
  const transaction = (await opening).transaction(store, mode);
  const request = action(transaction.objectStore(store));
  // So that an answer is written even if the tab closes at once.
  if (mode === "readwrite") transaction.commit();
  return new Promise((resolve, reject) => {
    transaction.oncomplete = () => resolve(mode === "readonly" && request.result);
    transaction.onabort = () => reject(transaction.error);
  });
}

export const read = (store, key) => transact(store, "readonly", (own) => own.get(key)).catch(() => undefined);

export const readAll = (store) => transact(store, "readonly", (own) => own.getAll()).catch(() => []);

/** Gives false where the user has blocked storage, or it is full. A `value` of null is deleted. */
export async function write(store, key, value) {
  try {
    await transact(store, "readwrite", (own) => (value === null ? own.delete(key) : own.put(value, key)));
  } catch {
    return false;
  }
  if (store === "answers") otherTabs.postMessage({ key, value });
  return true;
}

/** `listener(key, value)` hears of the answers that other tabs write. */
export const onOtherTab = (listener) => otherTabs.addEventListener("message", ({ data }) => listener(data.key, data.value));
