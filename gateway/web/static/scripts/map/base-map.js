// The base map. It comes from another host, so it is off until the user turns it on.

import { patientCall } from "../shell/api.js";
import { byId, h } from "../shell/dom.js";
import * as L from "./leaflet.js";

export async function setUpBaseMap(map) {
  const button = byId("base-map");
  const { url, credit } = await patientCall("base-map");
  const { host } = new URL(url);
  const tiles = L.tileLayer(url, {
    maxNativeZoom: 19,
    maxZoom: map.getMaxZoom(),
    // Tile servers ask who is calling. They get the origin, and never the query.
    referrerPolicy: "origin",
    // Leaflet takes this as markup.
    attribution: h("span", null, credit).outerHTML,
  });
  const failed = `No base map came from ${host}. Check your connection.`;
  tiles.on("tileerror", () => (byId("map-hint").textContent = failed));
  tiles.on("tileload", () => byId("map-hint").textContent === failed && byId("map-hint").replaceChildren());
  button.title = `Loads from ${host}, which then sees the places that you look at`;
  button.addEventListener("click", () => {
    byId("map-hint").textContent = "";
    button.ariaPressed = !map.hasLayer(tiles);
    map[map.hasLayer(tiles) ? "removeLayer" : "addLayer"](tiles);
  });
}
