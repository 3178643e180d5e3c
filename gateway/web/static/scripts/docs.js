// The API's reference, signed in with the page's key. Its examples then name what this archive holds.

import { likelyPair } from "./changes/periods.js";
import { call } from "./shell/api.js";
import { currentKey } from "./shell/session.js";

/** The document itself needs no key, and so can tell nothing of the archive. */
async function useOwnExamples({ paths, components: { schemas } }) {
  const [{ hits: [hit] }, { days }] = await Promise.all([call("v1/search?text=imagery&k=1"), call("v1/overview")]);
  const fill = (path, values) => {
    for (const parameter of paths[`/api/v1/${path}`].get.parameters) {
      if (parameter.name in values) parameter.examples = { example: { value: values[parameter.name] } };
    }
  };
  if (hit) {
    const { x, y, width, height } = hit.window;
    fill("items", { id: [hit.id] });
    fill("items/{id}/preview", { id: hit.id });
    schemas.Teach.examples = [{ marks: [{ answer: "yes", source: hit.source, x: x + width / 2, y: y + height / 2 }] }];
  }
  if (days.length > 1) {
    const [before, after] = likelyPair(days);
    fill("changes", { before, after });
    Object.assign(schemas.Between.examples[0], { before, after });
  }
}

const spec = await (await fetch("/openapi.json")).json();
// For a visitor who is not signed in, the examples stay as they are.
await useOwnExamples(spec).catch(() => {});
const reference = window.SwaggerUIBundle({
  spec,
  dom_id: "#docs",
  // Its default is to show the document to another host.
  validatorUrl: null,
  onComplete: () => currentKey() && reference.preauthorizeApiKey("key", currentKey()),
});
