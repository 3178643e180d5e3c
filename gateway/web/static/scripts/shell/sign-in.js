// Signs in from a link, or asks for a key.

import { call } from "./api.js";
import { h } from "./dom.js";
import { keepKey } from "./session.js";

const KEY = /^[!-~]+$/;

/** Takes the secret out of the address, and keeps it if the server at `probe` knows it. */
export async function signInFromLink(probe) {
  const fragment = new URLSearchParams(location.hash.slice(1));
  if (!fragment.has("token") && !fragment.has("ticket")) return false;
  history.replaceState(history.state, "", location.pathname + location.search);
  try {
    const key = fragment.get("token") ?? (await call("tickets", { body: { ticket: fragment.get("ticket") } })).token;
    // An old link, or one from another site, must not sign the user out.
    await call(probe, { key });
    keepKey(key, { lasting: true });
    return true;
  } catch {
    return false;
  }
}

export function signInForm(probe, onSignedIn) {
  const field = h("input", { type: "password", id: "key", autocomplete: "current-password", required: true });
  const remember = h("input", { type: "checkbox" });
  const problem = h("p.problem", { role: "alert" });

  async function submit(event) {
    event.preventDefault();
    const key = field.value.trim().split("#token=").pop();
    const wrong = "The server does not know that key. Check it, and try again.";
    try {
      if (!KEY.test(key)) throw new Error(wrong);
      await call(probe, { key });
    } catch (error) {
      problem.textContent = error.reason === "ACCESS" ? wrong : error.message;
      return field.select();
    }
    keepKey(key, { lasting: remember.checked });
    onSignedIn();
  }

  queueMicrotask(() => field.focus());
  return h("form.sign-in", { onsubmit: submit },
    h("h1", null, "Sign in"),
    h("p", null, "Open the link that skycaption printed in its terminal, which changes each time it starts. ",
      "If the server was given a token or keys, enter one here."),
    h("label", { for: "key" }, "Key"),
    field,
    h("label.check", null, remember, "Remember it in this browser"),
    problem,
    h("button.primary", null, "Sign in"));
}
