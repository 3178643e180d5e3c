// Why a hit matched, in numbers: how much of its score is appearance, and how much is words.

import { h } from "../shell/dom.js";
import { counted, decimal, percent, signed } from "../shell/format.js";

const appearance = (hit) => hit.cosine ?? 0;
// Words take away more the further a caption is. Only a supplied caption that is near can add.
const words = (hit) => hit.score - appearance(hit);
const isSupplied = (hit) => hit.captions.some((caption) => caption.supplied);

/** `lower` are the hits that rank below this one. */
export function explainScore(hit, lower) {
  const all = (what) => section(h("p.note", null, `Its score, ${decimal(hit.score)}, is all ${what}`));
  if (hit.wmd === null) return all("appearance: how like the query its picture is.");
  if (hit.cosine === null) return all(`words: minus the ${distance(hit)}`);
  const term = (kind, value, label) => h(`span.term.${kind}`, null, h("strong", null, decimal(value)), label);
  return section(
    lead(hit, lower),
    h("p.sum", null,
      term("total", hit.score, "score"), h("span", null, "="),
      term("appearance", hit.cosine, "likeness"), h("span", null, words(hit) > 0 ? "+" : "−"),
      term("wording", Math.abs(words(hit)), words(hit) > 0 ? "word bonus" : "word penalty")),
    h("p.note", null, `Likeness is how like the query its picture is. ${penalty(hit)}`));
}

/** A supplied caption is given more weight, so its penalty is in no fixed proportion. */
function penalty(hit) {
  const isInProportion = hit.wmd > 0 && !isSupplied(hit);
  const times = Number((-words(hit) / hit.wmd).toPrecision(2));
  return isInProportion ? `The penalty is ${times} times the ${distance(hit)}` : `The part from words follows the ${distance(hit)}`;
}

function section(...content) {
  return h("section.parts", null, h("h3", null, "Words and appearance"), content);
}

function distance(hit) {
  const supplied = isSupplied(hit) ? " A supplied caption counts instead if it is nearer." : "";
  return `Word Mover's Distance (${decimal(hit.wmd)}) from the query to the words of its generated captions.${supplied}`;
}

/** As one part is negative, a score has no shares of its own. Its lead over other hits does. */
function lead(hit, lower) {
  const ahead = (part) => part(hit) - lower.reduce((sum, other) => sum + part(other), 0) / lower.length;
  const parts = [["appearance", "Appearance", ahead(appearance)], ["wording", "Words", ahead(words)]];
  const total = parts[0][2] + parts[1][2];
  if (!(total >= 0.0005)) return null;
  const bothHelp = parts.every(([, , value]) => value >= 0);
  const longest = bothHelp ? total : Math.max(...parts.map(([, , value]) => Math.abs(value)));
  return [
    h("p.lead-by", null, `It leads the ${counted(lower.length, "result")} loaded below it by ${decimal(total)} on average. That comes from:`),
    h("div.bars", null, parts.map(([kind, label, value]) =>
      h(`div.part.${kind}`, { "data-against": value < 0 },
        h("span", null, label),
        h("span.track", null, h("span", { style: { width: `${(100 * Math.abs(value)) / longest}%` } })),
        h("strong", null, bothHelp ? percent(value / total) : value < 0 ? "against" : "all"),
        h("small", null, signed(value))))),
  ];
}
