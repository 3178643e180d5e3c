"""Which kinds of cover each point of a training window may be: by masks, strokes, boxes and whole pictures' labels.

A set of kinds is a number, with a bit for each. strokes.jsonl is model-labelled. Each of its strokes has a kind, a
radius and a line, as shares of its picture's sides.
"""

import tomllib
from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import shapely
from numpy.typing import NDArray
from PIL import Image

from captioner_svc.detection.cover import SIDE, STRIDE
from captioner_svc.detection.encoders import Encoders, Features
from skycaption.model.detection import COVER
from skycaption.runtime.lazy import Lazy
from skycaption.values import Pixels
from skycaption_lab.training.areas.scenes import SEA_BED
from skycaption_lab.training.detector import segmenter
from skycaption_lab.training.detector.pictures import rows_of
from skycaption_lab.training.detector.windows import Patch, Picture
from skycaption_lab.training.ground.labels import RSICD, ucm_groups

ANY = 2 ** len(COVER) - 1

_RECIPE = tomllib.loads(Path(__file__).with_name("labels.toml").read_text(encoding="utf-8"))
_POINTS = STRIDE * (np.indices((SIDE, SIDE))[::-1].reshape(2, -1).T + 0.5)
_LAND, _BARE_EVERY = 2, 5
_GREEN = 0.09
# In woods, a crown fills this share of its box, and what is green does so further out.
_CROWN, _GREEN_CROWN = 0.8, 1.5
_TRACED, _TRACED_A_WINDOW, _LEAST_FILLED = ("building", "tree", "palm tree", "swimming pool", "pond"), 8, 0.35


class Labels(NamedTuple):
    """For each point, the kinds that it may be, and whether a stroke says so, or an outline."""

    allowed: NDArray[np.int16]
    stroked: NDArray[np.bool_]
    traced: NDArray[np.bool_]


def bits(kinds: Iterable[str]) -> int:
    return sum(1 << COVER.index(kind) for kind in {"bare ground" if k == "rock" else k for k in kinds} if kind in COVER)


def in_boxes(points: NDArray[Any], boxes: NDArray[Any], share: float | None = None) -> NDArray[np.bool_]:
    """In any of the boxes, or in the ellipses that span that share of them."""
    inside = np.zeros(len(points), np.bool_)
    near = (boxes[:, :2] < points.max(0)).all(1) & (boxes[:, 2:] > points.min(0)).all(1)
    xs, ys = points.T.astype(np.float32)
    for left, top, right, bottom in boxes[near].tolist():
        across, down = (
            (2 * at - low - high) / max(high - low, 1) for at, low, high in ((xs, left, right), (ys, top, bottom))
        )
        inside |= np.maximum(abs(across), abs(down)) < 1.05 if share is None else across**2 + down**2 < share**2
    return inside


class Labeller:
    def __init__(self, data: Path, encoders: Lazy[Encoders]) -> None:
        self._encoders = encoders
        self._strokes = {
            data / row["image"]: row["strokes"] for row in rows_of(Path(__file__).with_name("strokes.jsonl"))
        }
        self._masks = {data / "dubai" / row["image"]: row["mask"] for row in rows_of(data / "dubai" / "cover.jsonl")}
        self._whole: dict[Path, int] = {}
        for row in rows_of(data / "ucm" / "captions.jsonl"):
            kinds = [kind for group in ucm_groups(row["class"], row["labels"]) for kind in group]
            others = ["other"] * bool({"airplane", "ship", "dock"} & {*row["labels"]})
            self._whole[data / "ucm" / row["image"]] = bits(kinds + others)
        for row in rows_of(data / "rsicd" / "captions.jsonl"):
            if row["class"] in RSICD:
                groups, also = RSICD[row["class"]]
                self._whole[data / "rsicd" / row["image"]] = bits(kind for group in (*groups, also) for kind in group)

    def has_strokes(self, patches: Sequence[Patch]) -> bool:
        return any(each.picture.path in self._strokes for each in patches)

    def of(self, patches: Sequence[Patch], features: Features, window: Pixels) -> Labels:
        labels = Labels(np.full(SIDE**2, bits(["other"]), np.int16), *np.zeros((2, SIDE**2), np.bool_))
        if patches[0].picture.set == SEA_BED:
            return Labels(np.full_like(labels.allowed, bits(["water"])), ~labels.stroked, labels.stroked)
        red, green, blue = np.asarray(Image.fromarray(window).reduce(STRIDE), np.float32).reshape(-1, 3).T
        greenness = (green - (red + blue) / 2) / (green + 25)
        for patch in patches:
            origin, *axes = patch.view.placed(np.array([(0, 0), (1, 0), (0, 1)])) + patch.corner
            points, size = (_POINTS - origin) @ np.linalg.inv(axes - origin), _size_of(patch.picture.path)
            own = ((patch.bounds[:2] < _POINTS) & (patch.bounds[2:] > _POINTS) & (points >= 0) & (points < size)).all(1)
            at = np.flatnonzero(own)
            # Beside the picture's greyest parts, as some have a green cast.
            is_green = (greenness[at] > max(float(np.quantile(greenness[at], 0.1)), 0) + _GREEN) & (green[at] > red[at])
            labels.allowed[at] = self._allowed(patch.picture, points[at], is_green)
            outlines = self._outlines(patch, features, _TRACED_A_WINDOW // len(patches))
            for cover, mask, rim in () if patch.picture.set in _RECIPE["woods"] else outlines:
                rim &= own & (labels.allowed != cover)
                labels.allowed[rim] &= ~cover
                labels.allowed[mask & own] = cover
                labels.traced[(mask | rim) & own] = True
            for kind, radius, line in self._strokes.get(patch.picture.path, ()):
                under = at[shapely.contains_xy(shapely.LineString(line).buffer(radius), *(points[at] / size).T)]
                labels.allowed[under], labels.stroked[under] = bits([kind]), True
        labels.allowed[labels.allowed == 0] = ANY
        return labels

    def _outlines(self, patch: Patch, features: Features, most: int) -> Iterator[tuple[int, Any, Any]]:
        """Of some boxed objects, by the segmenter: the cover, its points, and those round it that no like box holds."""
        boxes = {kind: patch.in_window(patch.picture.boxes[kind]) for kind in _TRACED if kind in patch.picture.boxes}
        low, high = patch.bounds.reshape(2, 2)
        whole = [
            (kind, at)
            for kind, own in boxes.items()
            for at, box in enumerate(own)
            if (box[:2] >= low).all() and (box[2:] <= high).all() and (box[2:] - box[:2]).min() >= 4 * STRIDE
        ]
        if chosen := whole[:: len(whole) // most + 1]:
            sam, prompts = self._encoders.get().sam, np.stack([boxes[kind][at] for kind, at in chosen])
            seen = [
                each.to(sam.device).permute(2, 0, 1)[None].float()
                for each in (features.finest, features.fine, features.sam)
            ]
            for (kind, at), own in zip(chosen, segmenter.masks(sam, seen, prompts), strict=True):
                box = in_boxes(_POINTS, boxes[kind][at, None])
                mask = (own > 0).numpy().ravel() & box
                if mask.sum() >= _LEAST_FILLED * box.sum():
                    others = in_boxes(_POINTS, np.delete(boxes[kind], at, 0))
                    yield bits(_RECIPE["boxes"][kind][1]), mask, box & ~mask & ~others

    def _allowed(self, picture: Picture, points: NDArray[np.float64], is_green: NDArray[np.bool_]) -> NDArray[Any]:
        if picture.path in self._masks:
            values = np.asarray(Image.open(picture.path.parents[1] / self._masks[picture.path]))
            values = values[*points.astype(int).T[::-1]]
            allowed = np.array([bits(kinds) or ANY for kinds in _RECIPE["dubai"]])[values]
            # Most of its land is sand, which would otherwise be free to pass for any of the four.
            allowed[np.flatnonzero(values == _LAND)[::_BARE_EVERY]] = bits(["bare ground"])
            return np.asarray(allowed)
        usual = self._whole.get(picture.path, ANY & ~bits(_RECIPE["lacking"].get(picture.set, ())))
        for cover, kinds in _RECIPE["whole"].items():
            if not picture.maybe & {*kinds} and usual != bits([cover]):
                usual &= ~bits([cover])
        if picture.set in _RECIPE["woods"]:
            trees, boxes = bits(["trees"]), picture.boxes["tree"]
            is_crown = in_boxes(points, boxes, _CROWN) | (is_green & in_boxes(points, boxes, _GREEN_CROWN))
            return np.where(is_crown, trees, np.where(is_green | in_boxes(points, boxes), usual | trees, usual))
        allowed = np.where(is_green, usual & ~bits(_RECIPE["never_green"]), usual)
        boxed: list[Any] = [
            (picture.boxes[kind], *own) for kind, own in _RECIPE["boxes"].items() if kind in picture.boxes
        ]
        for boxes, _, kinds in boxed:
            allowed[in_boxes(points, boxes)] |= bits(kinds)
        for boxes, share, kinds in boxed:
            allowed[in_boxes(points, boxes, share)] = bits(kinds)
        return allowed


@cache
def _size_of(path: Path) -> tuple[int, int]:
    with Image.open(path) as image:
        return image.size
