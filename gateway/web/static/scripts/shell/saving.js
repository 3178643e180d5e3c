// Gives the user a file.

import { call } from "./api.js";
import { byId, h, put } from "./dom.js";

const FORMATS = { geojson: "GeoJSON", gpkg: "GeoPackage", csv: "CSV", xlsx: "Excel", html: "Report" };

export const nameFor = (words, otherwise) => words.match(/[\p{L}\p{N}]+/gu)?.slice(0, 6).join("-") ?? otherwise;

export function save(file, name) {
  const href = URL.createObjectURL(file);
  h("a", { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

/** A button for each format. `contents` gives `{rows, layer}`, or a promise of them, when one is pressed. */
export function downloadButtons(contents, onFailure) {
  return fileButtons("v1/download/shown", async () => {
    const { rows, layer } = await contents();
    return { hits: rows.map((row, index) => ({ rank: index + 1, ...row })), layer };
  }, onFailure);
}

/** The same for any route that takes a `format` and a `layer`. `contents` gives the rest of its body. */
export function fileButtons(path, contents, onFailure) {
  async function download({ currentTarget: button }) {
    button.ariaBusy = true;
    put(byId("alert"));
    try {
      const body = { ...(await contents()), format: button.value };
      save(await call(path, { body, as: "blob" }), `${nameFor(body.layer.query, "layer")}.${button.value}`);
    } catch (error) {
      onFailure(error);
    }
    button.ariaBusy = false;
  }
  return h("span.downloads", null,
    Object.entries(FORMATS).map(([value, name]) => h("button", { value, "aria-label": `Download ${name}`, onclick: download }, name)));
}
