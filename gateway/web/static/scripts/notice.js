// Says that something is empty or went wrong, and what to do.

import { h } from "./dom.js";

const TITLES = {
  DOWN: "The server does not answer",
  UNREACHABLE: "A part of the server is down",
  BUSY: "The server is busy",
  DEADLINE: "That took too long",
  INVALID_INPUT: "That cannot be searched for",
  UNREADABLE_IMAGE: "That image cannot be used",
  NOT_FOUND: "That was not found",
  MISSING_UPLOAD: "This search needs an image that is not here",
};
const LASTING = ["INVALID_INPUT", "UNREADABLE_IMAGE", "NOT_FOUND", "MISSING_UPLOAD"];

export function notice(title, ...content) {
  return h("div.notice", null, h("h2", null, title), content);
}

/** It offers `retry` unless the same request would fail the same way. */
export function failureNotice(error, retry) {
  return h("div.notice.failure", { role: "alert" },
    h("h2", null, TITLES[error.reason] ?? "Something went wrong"),
    h("p", null, error.message),
    Boolean(retry) && !LASTING.includes(error.reason) && h("button", { onclick: () => retry() }, "Try again"));
}
