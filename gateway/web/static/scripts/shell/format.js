// Numbers and names for people.

export const counted = (number, noun) => `${number.toLocaleString("en")} ${noun}${number === 1 ? "" : "s"}`;

export const percent = (share) => (share > 0 && share < 0.005 ? "<1%" : `${Math.round(100 * share)}%`);

/** Rounded down, so that no weak match reads as 50%. */
export const chance = (match) => `${Math.floor(100 * match)}%`;

export const decimal = (number) => number.toFixed(3).replace("-", "−");

export const signed = (number) => (number < 0 ? "" : "+") + decimal(number);

export const fileName = (source) => source.split(/[\\/]/).filter(Boolean).pop() ?? source;

export const day = (time) => new Date(time).toLocaleDateString("en-GB", { dateStyle: "medium", timeZone: "UTC" });

export const extent = (squareMetres) =>
  (squareMetres < 10_000 ? `${Math.round(squareMetres).toLocaleString("en")} m²` : `${(squareMetres / 10_000).toLocaleString("en", { maximumFractionDigits: 1 })} ha`);

/** A sentence for each kind of item that a filter could not test. */
export const leftOut = (reply) => [[reply.without_place, "place"], [reply.without_time, "date"]]
  .filter(([count]) => count)
  .map(([count, lacking]) => `Left out: ${counted(count, "image")} with no known ${lacking}.`);

export const VERDICTS = { words: "Words match", appearance: "By appearance", "nothing close": "Weak match" };
