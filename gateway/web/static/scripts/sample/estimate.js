// The true count and its interval, as the checked squares tell it.

import { byId, h, put } from "../shell/dom.js";
import { counted, extent } from "../shell/format.js";

const USUAL_SQUARES = 20;
const MOST_SQUARES = 100;
const whole = (number) => number.toLocaleString("en");

/** Squares that wait come first. After them, as many as would halve the interval. */
export const squaresToCheck = ({ estimate, unchecked_squares: waiting }) => Math.min(waiting || (estimate ? estimate.more_squares : USUAL_SQUARES), MOST_SQUARES);

/** `{figure, range, area}`. An estimate of areas has no count, and then its area is the figure. */
export function worded(estimate) {
  const isExact = !estimate.more_squares;
  const said = (write, value, low, high) => (value === null ? null : { figure: write(value), range: isExact ? "" : `from ${write(low)} to ${write(high)}` });
  const area = said(extent, estimate.square_metres, estimate.square_metres_low, estimate.square_metres_high);
  const count = said(whole, estimate.count, estimate.low, estimate.high);
  return { ...(count ?? area), isExact, area: count && area && `The true area is ${isExact ? area.figure : `about ${area.figure}, ${area.range}`}.` };
}

export const basisOf = ({ squares, more_squares: more }) => (more ? `95% confidence, from ${counted(squares, "checked square")}.` : "All the ground is checked.");

export function showEstimate({ standing, shown }) {
  const [estimate, button] = [standing?.estimate, byId("check-sample")];
  const squares = standing ? squaresToCheck(standing) : USUAL_SQUARES;
  // Correcting an area takes polygons, which a GIS draws better.
  button.hidden = Boolean(shown?.isOfAreas) || !squares;
  button.disabled = !shown?.isWhole;
  button.title = shown?.isWhole ? "Check some squares by eye, to learn the true count" : "It has to go over all the ground first";
  button.textContent = standing?.unchecked_squares ? `Check the last ${counted(squares, "square")}` : estimate ? `Check ${squares} more` : "Check a sample";
  button.classList.toggle("primary", !estimate || Boolean(standing.unchecked_squares));
  const { figure, range, area, isExact } = estimate ? worded(estimate) : {};
  put(byId("estimate"), figure && [
    h("strong", null, `The true ${estimate.count === null ? "area" : "count"} is ${isExact ? figure : `about ${figure}, ${range}`}.`), " ",
    h("span.faint", null, [area, basisOf(estimate)].filter(Boolean).join(" ")),
  ]);
}
