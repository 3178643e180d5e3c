// Numbers and names for people.

export const counted = (number, noun) => `${number.toLocaleString("en")} ${noun}${number === 1 ? "" : "s"}`;

export const percent = (share) => (share > 0 && share < 0.005 ? "<1%" : `${Math.round(100 * share)}%`);

/** Rounded down, so that no weak match reads as 50%. */
export const chance = (match) => `${Math.floor(100 * match)}%`;

export const decimal = (number) => number.toFixed(3).replace("-", "−");

export const signed = (number) => (number < 0 ? "" : "+") + decimal(number);

export const fileName = (source) => source.split(/[\\/]/).filter(Boolean).pop() ?? source;

export const day = (time) => new Date(time).toLocaleDateString("en-GB", { dateStyle: "medium", timeZone: "UTC" });

export const VERDICTS = { words: "Words match", appearance: "By appearance", "nothing close": "Weak match" };
