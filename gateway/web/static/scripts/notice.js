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

// The server words its refusals for programs. These say the same by the page's own controls.
const REWORDED = [
  [/\bwmd mode takes\b/, "Ranking by words takes one sentence or one image, and cannot avoid anything. Under “Rank by”, choose “Both”."],
  [/works only in wmd mode/, "This archive's model can match a sentence only by its words. Under “Rank by”, choose “Words”."],
  [/^'mode' is not valid/, "The address asks for an unknown ranking. Choose one under “Rank by”."],
  [/has no item|is not an item's id|^'(not_)?images\b/, "An image of this search is not in the archive. Remove it above."],
  [/^'filter\.(since|before)' is not valid/, "A date is out of range. Remove it above, and pick another."],
  [/^The area is not a|^(Latitude|Longitude) /, "The area is not a box on Earth. Remove it above, and draw another."],
  [/^The time range ends before/, "“From” is later than “To”. Change one of them."],
];

export function notice(title, ...content) {
  return h("div.notice", null, h("h2", null, title), content);
}

/** It offers `retry` unless the same request would fail the same way. */
export function failureNotice(error, retry) {
  return h("div.notice.failure", { role: "alert", "data-reason": error.reason },
    h("h2", null, TITLES[error.reason] ?? "Something went wrong"),
    h("p", null, REWORDED.find(([said]) => said.test(error.message))?.[1] ?? error.message),
    Boolean(retry) && !LASTING.includes(error.reason) && h("button", { onclick: () => retry() }, "Try again"));
}
