// Answers about changes as a GeoJSON layer, which opens in a GIS and on this page again.

import { Failure } from "../shell/api.js";
import { nameFor, save } from "../shell/saving.js";
import { addAnswer, answersFor, markSaved } from "./answers.js";
import { latestOf, placeOf } from "./sorting.js";

const FORMAT = 1;

export function saveAnswers(subject, { q, before, after }) {
  const records = answersFor(subject);
  const features = [...latestOf(records).values()].map(({ change: { footprint, ...fields }, answer, byObject, time }) =>
    ({ type: "Feature", geometry: footprint, properties: { answer, answered: new Date(time).toISOString(), by_object: byObject, ...fields } }));
  const layer = { type: "FeatureCollection", skycaption_changes: { format: FORMAT, subject, q, before, after }, features };
  save(new Blob([`${JSON.stringify(layer)}\n`]), `${nameFor(`${subject} change answers`)}.geojson`);
  markSaved(records);
}

/** The file's content if it is a GeoJSON layer, and so no finder. */
export const layerIn = (file) => file.text().then(JSON.parse).then((content) => (content.type === "FeatureCollection" ? content : null)).catch(() => null);

/** Adds a file's answers to those in the browser, where the later of two stands. Gives what the address should hold. */
export function openAnswers(layer, name) {
  const { format, subject, q, before, after } = layer?.skycaption_changes ?? {};
  if (format !== FORMAT || ![subject, q, before, after].every(isText) || !Array.isArray(layer.features) || !layer.features.every(isAnswer)) {
    throw new Failure("BAD_ANSWERS", `${name} is not a whole file of answers. Open one as “Save answers” made it.`);
  }
  const known = latestOf(answersFor(subject));
  for (const { geometry, properties: { answer, answered, by_object: byObject, kind, match, square_metres, before, after } } of layer.features) {
    const [change, time] = [{ kind, match, footprint: geometry, square_metres, before, after }, Date.parse(answered)];
    if (!(known.get(placeOf(change))?.time >= time)) addAnswer({ subject, change, answer, byObject, time, isSaved: true });
  }
  return { q, before, after };
}

const isText = (value) => typeof value === "string";

function isShape(shape) {
  const nests = (value, depth) => (depth ? Array.isArray(value) && value.length > (depth === 1) && value.every((each) => nests(each, depth - 1)) : Number.isFinite(value));
  return (shape?.type === "Polygon" && nests(shape.coordinates, 3)) || (shape?.type === "MultiPolygon" && nests(shape.coordinates, 4));
}

function isAnswer(feature) {
  const { answer, answered, kind, match, square_metres: area, before, after } = feature?.properties ?? {};
  const isSight = (sight) => isShape(sight?.outline) && [sight.source, sight.item, sight.time ?? "", sight.shows ?? ""].every(isText);
  return ["yes", "no"].includes(answer) && ["appeared", "vanished", "changed"].includes(kind) && [Date.parse(answered), match, area ?? 0].every(Number.isFinite)
    && [before, after].every(isSight) && (feature.geometry === null || isShape(feature.geometry));
}
