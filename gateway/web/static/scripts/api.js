// Calls the server.

import { currentKey } from "./session.js";

export class Failure extends Error {
  constructor(reason, message) {
    super(message);
    this.reason = reason;
  }
}

/** A GET, or a POST if there is a body. `as` is how to read the reply. Throws a Failure, unless it was aborted. */
export async function call(path, { body, signal, key = currentKey(), as = "json" } = {}) {
  const headers = { ...(key && { authorization: `Bearer ${key}` }), ...(body && { "content-type": "application/json" }) };
  let reply;
  try {
    reply = await fetch(`/api/${path}`, { method: body ? "POST" : "GET", headers, body: JSON.stringify(body), signal });
    if (reply.ok) return await reply[as]();
  } catch (error) {
    if (signal?.aborted) throw error;
    throw new Failure("DOWN", "Check that skycaption is still running in its terminal, and start it again if not.");
  }
  const { error } = await reply.json().catch(() => ({}));
  throw new Failure(error?.reason ?? "DOWN", error?.message ?? `It gave status ${reply.status}. Try again shortly.`);
}
