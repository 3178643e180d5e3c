// Why a hit matched, in words: the query's words joined to the caption's, as the transport plan moves them.

import { h, svg } from "../shell/dom.js";
import { percent } from "../shell/format.js";

const COLOURS = 6;
// In pixels: the height of the query's whole weight, the least that a label needs, and the space between words.
const WHOLE = 150;
const LABEL = 20;
const GAP = 7;
const NOTICEABLE = 0.005;

const HEADINGS = {
  words: "Matched by words",
  appearance: "Matched by appearance",
  "nothing close": "A weak match",
};

/** `text` is the typed query. With none, the words are those of an example's captions. */
export function explainWords(hit, text) {
  const compared = hit.wmd !== null;
  const theirs = totals(hit.flows, "caption_word", hit.caption, "caption_word");
  // An example's words have no order of their own. In that of their partners, the fewest bands cross.
  const ours = totals(hit.flows, "query_word", text || hit.caption, text ? "query_word" : "caption_word");
  const colourOfOurs = new Map([...ours.keys()].map((word, index) => [word, `var(--word-${index % COLOURS})`]));
  // Flows come largest first, so each word of the caption takes the colour of its main partner.
  const colourOfTheirs = new Map(hit.flows.toReversed().map((flow) => [flow.caption_word, colourOfOurs.get(flow.query_word)]));
  const supplied = hit.captions.some((caption) => caption.supplied && caption.text === hit.caption);
  return h("section.words", null,
    h("h3.verdict", { "data-by": hit.matched_by }, HEADINGS[hit.matched_by]),
    h("div.sentences", null,
      h("p", null, h("span.label", null, "Your query"),
        text ? marked(text, colourOfOurs) : h("span.faint", null, compared ? "The captions of your example" : "Your example")),
      h("p", null, h("span.label", null, supplied ? "Supplied caption" : hit.unsure ? "Its caption (unsure)" : "Its caption"),
        marked(hit.caption, colourOfTheirs))),
    hit.flows.length > 0 && diagram(hit.flows, ours, theirs, colourOfOurs, colourOfTheirs),
    h("p.note", null, note(hit, compared)));
}

function note(hit, compared) {
  if (!compared) return "This ranking looks at the pictures alone. The caption played no part.";
  const bands = "Each coloured band is a share of the query's weight, moved to a close word of the caption.";
  const grey = "The rest is grey. Every word of its captions must get a share, so part of the weight goes to other words even if all of yours are there.";
  if (hit.matched_by === "words") return restOf(hit.flows) > NOTICEABLE ? `${bands} ${grey}` : bands;
  if (hit.matched_by === "nothing close" && hit.match !== null) return "It probably does not show what you asked for, and is only among the nearest.";
  const lack = hit.flows.length
    ? `${bands} Too few words agree to explain the match.`
    : "No word of this caption bears the query out.";
  return hit.matched_by === "appearance" ? lack : `${lack} It is only among the least distant.`;
}

/** As the server's tokeniser reads a word. */
const token = (word) => word.normalize("NFKC").toLowerCase().replace(/['’]/g, "");

/** Words are at the odd places, and what lies between them at the even ones. */
const pieces = (sentence) => sentence.split(/([\p{L}\p{N}]+(?:['’][\p{L}\p{N}]+)*)/u);

function marked(sentence, colours) {
  return h("span", null, pieces(sentence).map((piece) =>
    colours.has(token(piece)) ? h("mark", { style: { "--word": colours.get(token(piece)) } }, piece) : piece));
}

/** The share that each word on one side carries, in the order that the words of `sortBy` have in the sentence. */
function totals(flows, side, sentence, sortBy) {
  const order = pieces(sentence).map(token);
  const sums = new Map();
  for (const flow of flows.toSorted((a, b) => order.indexOf(a[sortBy]) - order.indexOf(b[sortBy]))) {
    sums.set(flow[side], (sums.get(flow[side]) ?? 0) + flow.share);
  }
  return sums;
}

/** Stacks words from the top. `y` is where a word's bar starts. */
function stack(shares) {
  let height = 0;
  const nodes = new Map();
  for (const [word, share] of shares) {
    const slot = Math.max(share * WHOLE, LABEL);
    nodes.set(word, { share, y: height + (slot - share * WHOLE) / 2 });
    height += slot + GAP;
  }
  return { nodes, height: height - GAP };
}

/** The server leaves out flows between words that are not close. Their weight is shown as one grey band. */
const restOf = (flows) => 1 - flows.reduce((sum, flow) => sum + flow.share, 0);

function diagram(flows, ours, theirs, colourOfOurs, colourOfTheirs) {
  const rest = restOf(flows);
  const withRest = (shares) => (rest > NOTICEABLE ? [...shares, [null, rest]] : shares);
  const [left, right] = [ours, theirs].map((shares) => stack(withRest(shares)));
  const height = Math.max(left.height, right.height);
  for (const side of [left, right]) for (const node of side.nodes.values()) node.y += (height - side.height) / 2;

  const filled = new Map();
  function take(node, thickness) {
    const y = filled.get(node) ?? node.y;
    filled.set(node, y + thickness);
    return y;
  }
  const ends = (flow) => [left.nodes.get(flow.query_word), right.nodes.get(flow.caption_word)];
  const inOrder = flows.toSorted((a, b) => ends(a)[0].y - ends(b)[0].y || ends(a)[1].y - ends(b)[1].y);
  function outline(flow) {
    const thickness = flow.share * WHOLE;
    const [from, to] = ends(flow).map((node) => take(node, thickness));
    return `M0 ${from}C50 ${from} 50 ${to} 100 ${to}v${thickness}C50 ${to + thickness} 50 ${from + thickness} 0 ${from + thickness}z`;
  }
  const bands = inOrder.map((flow) =>
    svg("path", { d: outline(flow), style: { "--word": colourOfOurs.get(flow.query_word) } }, svg("title", null, described(flow))));
  if (rest > NOTICEABLE) bands.unshift(svg("path", { class: "rest", d: outline({ query_word: null, caption_word: null, share: rest }) }));
  return h("div.flows", { role: "img", "aria-label": flows.map(described).join("; "), style: { height: `${height}px` } },
    column("ours", left, colourOfOurs),
    svg("svg", { viewBox: `0 0 100 ${height}`, preserveAspectRatio: "none" }, bands),
    column("theirs", right, colourOfTheirs));
}

const described = (flow) => `${flow.query_word} to ${flow.caption_word}: ${percent(flow.share)}`;

function column(side, { nodes }, colours) {
  return h(`div.${side}`, null, [...nodes].map(([word, { share, y }]) =>
    h(word === null ? "div.node.rest" : "div.node",
      { style: { top: `${y}px`, height: `${share * WHOLE}px`, "--word": colours.get(word) ?? "var(--faint)" } },
      h("span.word", null, word ?? (side === "ours" ? "the rest" : "its other words")),
      side === "ours" && h("span.share", null, percent(share)))));
}
