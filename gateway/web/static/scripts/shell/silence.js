// Notices a server that has stopped answering. Some calls take minutes, so a quick one tells slow work from a standstill.

const PROBE_AFTER_MS = 4000;
const SILENT_AFTER_MS = 10_000;
let watcher = null;
let waiting = 0;
let timers = [];

/** `probe` makes a quick call. `onSilence` is told whether the server is silent. No call is given up, as it may yet wake. */
export function watchForSilence(probe, onSilence) {
  watcher = { probe, onSilence };
}

/** Takes a promise of the server's reply, and gives that reply. */
export async function awaited(promise) {
  let reply = null;
  if (!waiting++) listenAfresh();
  try {
    return (reply = await promise);
  } finally {
    if (!--waiting || reply) listenAfresh();
  }
}

function listenAfresh() {
  if (!watcher) return;
  timers.forEach(clearTimeout);
  watcher.onSilence(false);
  timers = waiting ? [setTimeout(watcher.probe, PROBE_AFTER_MS), setTimeout(watcher.onSilence, SILENT_AFTER_MS, true)] : [];
}
