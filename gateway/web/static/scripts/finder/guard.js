// Keeps a double click, or a key that is held or bounces, from answering a question that nobody has seen yet.

const LEAST_GAP_MS = 250;
let last = -Infinity;

/** A handler of clicks and keys that runs `action` only for a press that stands alone. */
export function guarded(action) {
  return (event) => {
    if (event.repeat || event.detail > 1 || event.timeStamp - last < LEAST_GAP_MS) return;
    last = event.timeStamp;
    action(event);
  };
}

/** The key in lower case, or null if it is being typed into a field or is one of the browser's shortcuts. */
export function plainKey(event) {
  const key = event.key?.toLowerCase();
  const isTyping = event.target.matches?.("input:not([type=checkbox]), select, textarea");
  const isShortcut = event.altKey || ((event.ctrlKey || event.metaKey) && (key !== "z" || event.shiftKey));
  return isTyping || isShortcut ? null : key;
}
