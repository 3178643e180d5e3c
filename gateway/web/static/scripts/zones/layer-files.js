// The files of a polygon layer, as the server takes them.

import { Failure } from "../shell/api.js";

const LAYER = /\.(gpkg|geojson|json|zip|shp|shx|dbf|prj|cpg|kml|kmz|gml|fgb|csv|xlsx)$/i;
// They must fit in one call to the server, beside the things.
const MOST_BYTES = 24 * 2 ** 20;

/** By its name, even if the server will say that it wants another format. A finder can be called .json too. */
export async function isLayer([file]) {
  return LAYER.test(file.name) && !(await file.slice(0, 100).text()).includes("skycaption_finder");
}

/** Each in base64, by its name. */
export async function encoded(files) {
  if (files.reduce((bytes, { size }) => bytes + size, 0) > MOST_BYTES) {
    throw new Failure("BAD_LAYER", `${files[0].name} is over ${MOST_BYTES / 2 ** 20} MB. Export only the polygons that you need, or use “skycaption find --by”.`);
  }
  const read = (file) => new Promise((resolve, reject) => {
    const reader = new FileReader();
    reader.onload = () => resolve([file.name, reader.result.split("base64,")[1] ?? ""]);
    reader.onerror = () => reject(new Failure("BAD_LAYER", `${file.name} cannot be read. If it is a folder, drop the files in it.`));
    reader.readAsDataURL(file);
  });
  return Object.fromEntries(await Promise.all(files.map(read)));
}
