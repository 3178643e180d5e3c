// Calls the server.

import { currentKey } from "./session.js";
import { awaited } from "./silence.js";

export class Failure extends Error {
  constructor(reason, message) {
    super(message);
    this.reason = reason;
  }
}

const LONGEST_WAIT_SECONDS = 30;
let isDown = false;

/** `listener` is called when the server answers again, after a call that it did not. */
export const onRecovery = (listener) => addEventListener("recovery", listener);

/** A GET, or a POST if there is a body. `as` is how to read the reply. Throws a Failure, unless it was aborted. */
export async function call(path, { body, signal, key = currentKey(), as = "json" } = {}) {
  const headers = { ...(key && { authorization: `Bearer ${key}` }), ...(body && { "content-type": "application/json" }) };
  let reply;
  try {
    reply = await awaited(fetch(`/api/${path}`, { method: body ? "POST" : "GET", headers, body: JSON.stringify(body), signal }));
    if (reply.ok) {
      const content = await reply[as]();
      if (isDown) dispatchEvent(new Event("recovery"));
      isDown = false;
      return content;
    }
  } catch (error) {
    if (signal?.aborted) throw error;
    isDown = true;
    throw new Failure("DOWN", "Check that skycaption is still running in its terminal, and start it again if not.");
  }
  const { error } = await reply.json().catch(() => ({}));
  isDown ||= !error;
  throw new Failure(error?.reason ?? "DOWN", error?.message ?? `It gave status ${reply.status}. Try again shortly.`);
}

/** A call for a picture, which has no button to try again. It waits out failures, ever longer or until a recovery. */
export async function patientCall(path, options = {}) {
  for (let seconds = 1; ; seconds = Math.min(2 * seconds, LONGEST_WAIT_SECONDS)) {
    try {
      return await call(path, options);
    } catch (error) {
      if (options.signal?.aborted || ["INVALID_INPUT", "NOT_FOUND"].includes(error.reason)) throw error;
    }
    await new Promise((resolve) => {
      setTimeout(resolve, 1000 * seconds);
      addEventListener("recovery", resolve, { signal: AbortSignal.timeout(1000 * seconds) });
    });
  }
}
