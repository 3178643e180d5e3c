// Takes a judge through the questions, from the first that they have not answered.

import { call } from "/static/scripts/shell/api.js";
import { byId, h, put } from "/static/scripts/shell/dom.js";
import { failureNotice, notice } from "/static/scripts/shell/notice.js";
import { signInForm, signInFromLink } from "/static/scripts/shell/sign-in.js";
import { comparison, rating } from "./questions.js";

const LOOK_AGAIN_MS = 2000;
const stage = byId("question");
let judge = "";
let answered = [];
let busy = false;
let lookingForMore;

/** One step at a time. */
async function attempt(step) {
  if (busy) return;
  busy = true;
  put(byId("alert"));
  try {
    await step();
  } catch (error) {
    if (error.reason === "ACCESS") put(stage, signInForm("key", start));
    else put(byId("alert"), failureNotice(error, () => attempt(step)));
  }
  busy = false;
}

const path = (position) => `questions${position === undefined ? "" : `/${position}`}?${new URLSearchParams({ judge })}`;

function start() {
  return attempt(async () => {
    await signInFromLink("key");
    await call("key");
    askName();
  });
}

function askName() {
  lookingForMore = clearInterval(lookingForMore);
  const field = h("input", { id: "judge", required: true, maxlength: 80, pattern: ".*\\S.*", autocomplete: "nickname" });
  function begin(event) {
    event.preventDefault();
    judge = field.value.trim();
    attempt(async () => {
      answered = await call(path());
      await show(firstOpen(0));
    });
  }
  put(byId("progress"));
  put(stage, h("form.sign-in", { onsubmit: begin },
    h("h1", null, "Judge some results"),
    h("p", null, "You are not told which system made what. Each answer is saved at once. ",
      "To carry on later, give the same name."),
    h("label", { for: "judge" }, "Your name or initials"), field, h("button.primary", null, "Start")));
  field.focus();
}

/** The first unanswered question from `position` on, or else from the start, or else the end. */
function firstOpen(position) {
  return [answered.indexOf(false, position), answered.indexOf(false), answered.length].find((index) => index >= 0);
}

async function show(position) {
  const total = answered.length;
  let [id, shown] = ["", null];
  lookingForMore = clearInterval(lookingForMore);
  if (position === total) {
    lookingForMore = setInterval(lookForMore, LOOK_AGAIN_MS);
    shown = notice("That was the last one. Thank you.",
      h("p", null, "Press Ctrl-C in the terminal to see the answers summed up."),
      h("button", { onclick: askName }, "Next judge"));
  } else {
    const question = await call(path(position));
    id = question.id;
    const save = (answer) => attempt(async () => {
      answered = await call(path(position), { body: { answer, id } });
      await show(firstOpen(position));
    });
    shown = await { comparison, rating }[question.kind](question, save);
  }
  // Asked again at the click, as results that were saved meanwhile move it.
  const previous = () => call(`previous?${new URLSearchParams({ judge, id })}`);
  async function back() {
    answered = await call(path());
    await show((await previous()) ?? firstOpen(0));
  }
  const hasPrevious = (await previous()) !== null;
  put(stage, shown);
  put(byId("progress"),
    hasPrevious && h("button.quiet", { onclick: () => attempt(back) }, "Back"),
    h("progress", { max: total, value: answered.filter(Boolean).length, "aria-label": "Answered" }),
    h("span", { role: "status" }, position === total ? "Done" : `${position + 1} of ${total}`));
  scrollTo(0, 0);
  (stage.querySelector("input") ?? stage).focus({ preventScroll: true });
}

/** Results may be saved while the judge waits on the last page. */
async function lookForMore() {
  const [waiting, now] = [lookingForMore, await call(path()).catch(() => [])];
  if (!now.includes(false) || busy || waiting !== lookingForMore) return;
  answered = now;
  attempt(() => show(firstOpen(0)));
}

// The next question can come between the two clicks of a double click, and the judge has not seen it.
let firstClickedOn = null;
stage.addEventListener("click", (event) => {
  if (event.detail === 1) firstClickedOn = stage.firstChild;
  if (event.detail < 2 || firstClickedOn === stage.firstChild) return;
  event.preventDefault();
  event.stopPropagation();
}, { capture: true });
addEventListener("keydown", (event) => {
  if (event.repeat || event.ctrlKey || event.metaKey || event.altKey) return;
  [...stage.querySelectorAll("[aria-keyshortcuts]")].find((button) => button.ariaKeyShortcuts === event.key)?.click();
});
addEventListener("hashchange", start);
start();
