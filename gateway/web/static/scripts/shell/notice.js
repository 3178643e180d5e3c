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
  MISSING_FINDER: "This needs a finder that is not here",
  BAD_FINDER: "That finder cannot be used",
  BAD_LAYER: "That layer cannot be used",
  BAD_ANSWERS: "Those answers cannot be opened",
  TOO_LARGE: "That is too much at once",
};
const LASTING = ["INVALID_INPUT", "UNREADABLE_IMAGE", "NOT_FOUND", "MISSING_UPLOAD", "MISSING_FINDER", "BAD_FINDER", "BAD_LAYER", "BAD_ANSWERS", "TOO_LARGE"];

// The server words its refusals for programs. These say the same by the page's own controls.
const REWORDED = [
  [/\bwmd mode takes\b/, "Ranking by words takes one sentence or one image, and cannot avoid anything. Under “Rank by”, choose “Both”."],
  [/works only in wmd mode/, "This archive's model can match a sentence only by its words. Under “Rank by”, choose “Words”."],
  [/^'mode' is not valid/, "The address asks for an unknown ranking. Choose one under “Rank by”."],
  [/has no item|is not an item's id|^'(not_)?images\b/, "An image of this search is not in the archive. Remove it above."],
  [/ is not a date\./, "That is not a date. Remove it above, and pick another."],
  [/^The area is not a|^(Latitude|Longitude) /, "The area is not a box on Earth. Remove it above, and draw another."],
  [/^The time range ends before/, "“From” is later than “To”. Change one of them."],
  [/^The request is over the limit/, "Draw a smaller area on the map, or use skycaption's commands, which have no such limit."],
  [/^A finder needs at least one/, "The places that you answered “yes” for are no longer in this archive. Press “Start again”."],
  [/^'before' ends later/, "“Before” is later than “After”. Swap them."],
  [/^'before' has no imagery that is not/, "“Before” and “After” are the same imagery. Choose an earlier date for “Before”."],
  [/^The archive has no imagery for '/, "The archive has no imagery of one of these dates. Choose others above."],
  [/^The filters leave nothing of '/, "One of these dates has no imagery in the area. Remove the area above, or draw another."],
  [/^The two dates have no ground in common/, "They show different ground. Choose two dates of the same place."],
  [/^The imagery of .* has no exact place/, "Their imagery has no exact place. Index georeferenced imagery, or name two pictures of one size to “skycaption changes”."],
];

export function notice(title, ...content) {
  return h("div.notice", null, h("h2", null, title), content);
}

/** It offers `retry` unless the same request would fail the same way. `refusal` is the title for bad input. */
export function failureNotice(error, retry, refusal = TITLES.INVALID_INPUT) {
  const [, upgrade] = error.message.match(/keeps no cells.*: (skycaption index .*)/s) ?? [];
  if (upgrade) {
    return notice("This archive can only be searched",
      h("p", null, "Its model is an older one, which does not record where things are in a picture. ",
        "This makes an up-to-date copy, for you to serve instead:"),
      h("pre", null, upgrade));
  }
  return h("div.notice.failure", { role: "alert", "data-reason": error.reason },
    h("h2", null, { ...TITLES, INVALID_INPUT: refusal }[error.reason] ?? "Something went wrong"),
    h("p", null, REWORDED.find(([said]) => said.test(error.message))?.[1] ?? error.message),
    Boolean(retry) && !LASTING.includes(error.reason) && h("button", { onclick: () => retry() }, "Try again"));
}
