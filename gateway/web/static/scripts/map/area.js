// Choosing an area on the map: by dragging, or by taking what is in view.

import { byId } from "../shell/dom.js";
import * as L from "./leaflet.js";
import { near } from "./longitudes.js";
import { narrow } from "../search/query.js";

const LEAST_PIXELS = 6;

export function setUpArea(map) {
  const button = byId("draw");
  const surface = map.getContainer();
  const sketch = L.rectangle([[0, 0], [0, 0]], { className: "area", interactive: false });
  let start = null;

  function setDrawing(on) {
    button.ariaPressed = on;
    surface.classList.toggle("drawing", on);
    byId("map-hint").textContent = on ? "Drag across the map to mark an area." : "";
    map.dragging[on ? "disable" : "enable"]();
    sketch.remove();
    start = null;
  }

  const dragged = (event) => L.latLngBounds(map.containerPointToLatLng(start), map.mouseEventToLatLng(event));
  button.addEventListener("click", () => setDrawing(button.ariaPressed !== "true"));
  addEventListener("keydown", ({ key }) => key === "Escape" && button.ariaPressed === "true" && setDrawing(false));
  surface.addEventListener("pointerdown", (event) => {
    if (button.ariaPressed !== "true" || event.button || event.target.closest(".leaflet-control")) return;
    // Or the browser would drag whatever is selected on the page.
    event.preventDefault();
    start = map.mouseEventToContainerPoint(event);
    surface.setPointerCapture(event.pointerId);
  });
  surface.addEventListener("pointermove", (event) => start && sketch.setBounds(dragged(event)).addTo(map));
  surface.addEventListener("pointercancel", () => setDrawing(false));
  surface.addEventListener("pointerup", (event) => {
    if (!start) return;
    const { x, y } = map.mouseEventToContainerPoint(event).subtract(start);
    const bounds = dragged(event);
    // A mere click marks nothing, and leaves the tool on.
    const isArea = Math.min(Math.abs(x), Math.abs(y)) >= LEAST_PIXELS;
    setDrawing(!isArea);
    if (isArea) choose(bounds);
  });
  byId("use-view").addEventListener("click", () => choose(map.getBounds()));
}

/** Across 180°, west is more than east. */
function choose(bounds) {
  const isWorld = bounds.getEast() - bounds.getWest() >= 360;
  const [west, east] = isWorld ? [-180, 180] : [near(bounds.getWest(), 0), near(bounds.getEast(), 0)];
  const [south, north] = [bounds.getSouth(), bounds.getNorth()].map((degrees) => Math.max(-90, Math.min(90, degrees)));
  narrow({ area: [west, south, east, north].map((degrees) => Number(degrees.toFixed(6))).join(",") });
}
