// The user's own query images. They are too large for an address, which holds only a name, so the tab keeps them.

import { Failure } from "../shell/api.js";

const PREFIX = "skycaption-image-";
const SENT_AS_IS = /^image\/(jpeg|png|webp)$/;
const SMALL_BYTES = 400_000;
// Several times what the model looks at.
const MAX_SIDE = 896;
const held = new Map();

/** Keeps an image file, and returns its name. */
export async function keepUpload(file) {
  const url = await asDataUrl(await madeSmall(file));
  const name = crypto.getRandomValues(new Uint32Array(1))[0].toString(36);
  held.set(name, url);
  try {
    const old = Object.keys(sessionStorage).filter((key) => key.startsWith(PREFIX));
    while (!fits(PREFIX + name, url) && old.length) sessionStorage.removeItem(old.pop());
  } catch {
    // Storage is blocked, so the image lasts until the page is reloaded.
  }
  return name;
}

/** The image as a data URL, or null. */
export function upload(name) {
  try {
    return held.get(name) ?? sessionStorage.getItem(PREFIX + name);
  } catch {
    return null;
  }
}

function fits(key, value) {
  try {
    sessionStorage.setItem(key, value);
    return true;
  } catch {
    return false;
  }
}

async function madeSmall(file) {
  const picture = await createImageBitmap(file).catch(() => {
    throw new Failure("UNREADABLE_IMAGE", `${file.name} is not a JPEG, PNG or WebP picture. ` +
      "For GeoTIFF and other formats, use 'skycaption search --image FILE'.");
  });
  if (SENT_AS_IS.test(file.type) && file.size <= SMALL_BYTES) return file;
  const scale = Math.min(1, MAX_SIDE / Math.max(picture.width, picture.height));
  const canvas = new OffscreenCanvas(Math.ceil(picture.width * scale), Math.ceil(picture.height * scale));
  const pen = canvas.getContext("2d");
  pen.imageSmoothingQuality = "high";
  pen.drawImage(picture, 0, 0, canvas.width, canvas.height);
  return canvas.convertToBlob({ type: "image/jpeg", quality: 0.92 });
}

function asDataUrl(blob) {
  return new Promise((resolve, reject) => {
    const reader = new FileReader();
    reader.onload = () => resolve(reader.result);
    reader.onerror = () => reject(reader.error);
    reader.readAsDataURL(blob);
  });
}
