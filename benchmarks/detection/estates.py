"""Makes pairs of pictures in which houses were built on open ground, for `evaluate --protocol changes`.

A pair is four of UCM's pictures at 0.5 m: two were built on, one had its houses before, and one stays open.
The earlier date is blurred, relit and a little out of place. The houses' boxes are model-labelled.
"""

import argparse
import json
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw, ImageFilter

from skycaption_lab.training.detector import pictures
from tests.support.flights import relit

# Those with buildings among the pictures that validate the detector.
_BUILT = (457, 612, 665, 1219, 1232, 1245, 1255, 1268, 1279, 1819, 1846, 1872, 1966)
_OPEN = ("agricultural", "chaparral", "forest", "golfcourse")
_SIDE = 156
# A box is drawn this much smaller on each side, so that neighbours stay apart in the mask.
_INSET = 0.2


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="the folder with ucm/")
    parser.add_argument("--out", type=Path, required=True, help="a folder for the pairs")
    arguments = parser.parse_args()
    data, out, rng = arguments.data, arguments.out, np.random.default_rng(0)
    drawn = {row["image"]: row["boxes"] for row in pictures.rows_of(Path(pictures.__file__).with_name("drawn.jsonl"))}
    built = [f"ucm/images/train/{number}.jpg" for number in _BUILT]
    scenes = pictures.rows_of(data / "ucm" / "captions.jsonl")
    fields = [f"ucm/{row['image']}" for row in scenes if row["split"] == "val" and row["class"] in _OPEN]
    out.mkdir(parents=True, exist_ok=True)

    lines = []
    for number in range(len(built)):
        first, second, standing = (built[(number + step) % len(built)] for step in (0, 4, 8))
        one, other, still = rng.choice(fields, 3, replace=False).tolist()
        quarters = [(one, first), (other, second), (standing, standing), (still, still)]
        before, after, mask = (Image.new(mode, (2 * _SIDE,) * 2) for mode in ("RGB", "RGB", "L"))
        for place, (was, now) in zip(rng.permutation(4).tolist(), quarters, strict=True):
            corner, turn = (place % 2 * _SIDE, place // 2 * _SIDE), Image.Transpose(rng.integers(7))
            for picture, name in ((before, was), (after, now)):
                picture.paste(Image.open(data / name).convert("RGB").resize((_SIDE, _SIDE)).transpose(turn), corner)
            if was != now:
                mask.paste(_mask(drawn[now]["building"], Image.open(data / now).size).transpose(turn), corner)
        files = {"before": f"{number}_before.jpg", "after": f"{number}_after.jpg", "mask": f"{number}_mask.png"}
        for picture, name in zip((_earlier(before, rng), after, mask), files.values(), strict=True):
            picture.save(out / name, quality=90)
        lines.append(json.dumps(files | {"set": "estates", "split": "val"}) + "\n")
    (out / "pairs.jsonl").write_text("".join(lines))


def _mask(boxes: list[list[int]], size: tuple[int, int]) -> Image.Image:
    mask = Image.new("L", size)
    for left, top, right, bottom in boxes:
        across, down = _INSET * (right - left), _INSET * (bottom - top)
        ImageDraw.Draw(mask).rectangle((left + across, top + down, right - across, bottom - down), 255)
    return mask.resize((_SIDE, _SIDE), Image.Resampling.NEAREST)


def _earlier(picture: Image.Image, rng: np.random.Generator) -> Image.Image:
    pixels = np.asarray(picture.filter(ImageFilter.GaussianBlur(rng.uniform(0.4, 1.2))))
    pixels = np.roll(pixels, rng.integers(-3, 4, 2), (0, 1)) + rng.normal(0, 3, pixels.shape)
    return Image.fromarray(relit(pixels.clip(0, 255), rng.uniform(0.7, 1.4), rng.uniform(0.8, 1.1, 3)))


if __name__ == "__main__":
    main()
