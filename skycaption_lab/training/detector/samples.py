"""Draws what the head is trained on: a window, a cue, and the boxes that it should give."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from captioner_svc.detection.augmenting import Boxes
from captioner_svc.detection.cues import Cue, Cues
from captioner_svc.detection.encoders import Features
from captioner_svc.detection.head import SIDE
from captioner_svc.detection.targets import Target, inside
from skycaption.values import Pixels
from skycaption_lab.training.detector.pictures import RECIPE
from skycaption_lab.training.detector.windows import Patch, Picture
from skycaption_lab.training.detector.words import Words

_NONE = np.zeros((0, 4), np.float32)
_MOST_EXAMPLES = 10
_LEAST_WINDOWS = 25
_ABSENT_SHARE, _OTHER_WORDS_SHARE = 0.42, 0.1
# So many of the absent kinds are asked where a detector made a mistake.
_MISTAKEN_SHARE = 0.4
# Of the other absent kinds, this share is drawn as the present ones are, and the rest by how well their words fit.
_COMMON_SHARE = 0.6
# A phrase of the glossary is taken for absent if its log-probability is under this in every cell.
_UNLIKELY = -2.5
# How often a cue has the kind's own vector and words, words alone, words and examples, or examples alone.
_WAYS = (0.45, 0.33, 0.12, 0.1)


class Window(NamedTuple):
    features: Features
    patches: Sequence[Patch]
    pixels: Pixels


class Samples:
    """Of the pictures that are `used`."""

    def __init__(
        self,
        windows: Sequence[Window],
        used: Callable[[Picture, str], bool],
        names: Sequence[str],
        words: Words,
        cues: Cues,
    ) -> None:
        self._windows, self._used, self._words = windows, used, words
        self._kin = defaultdict[str, set[str]](set)
        for family in (each["kinds"] for each in RECIPE["families"]):
            for kind in family:
                self._kin[kind] |= set(family) - {kind}
        self._wholly_used = [at for at, each in enumerate(windows) if all(used(p.picture, "") for p in each.patches)]
        self.showing: dict[str, list[int]] = defaultdict(list)
        """The windows in which each kind has objects."""
        self._examples: dict[str, dict[str, list[Tensor]]] = defaultdict(lambda: defaultdict(list))
        self._mistaken: dict[str, list[int]] = defaultdict(list)
        for number, window in enumerate(windows):
            for patch in window.patches:
                for kind, boxes in patch.picture.mistakes.items():
                    if used(patch.picture, kind) and len(_whole(patch, boxes)):
                        self._mistaken[kind].append(number)
                for kind, boxes in patch.picture.boxes.items():
                    if used(patch.picture, kind) and len(whole := _whole(patch, boxes)):
                        self.showing[kind].append(number)
                        self._examples[kind][patch.picture.set] += cues.examples(window.features, whole[:4])
        self._shown = sorted(self.showing)
        self.kinds = [kind for kind in self._shown if kind in names and len(self.showing[kind]) >= _LEAST_WINDOWS]
        """Those that get a vector of their own."""
        self._names = sorted({*names, *self._shown})
        vectors = 100 * torch.stack([words.of(name) for name in self._names])
        self._fits = np.array([_fits(each.features, vectors, cues) for each in windows])

    def draw(self, chance: np.random.Generator) -> tuple[Features, Cue, Target]:
        if chance.random() < _OTHER_WORDS_SHARE:
            return self._other_words(chance)
        while True:
            number, kind = self._absent(chance) if chance.random() < _ABSENT_SHARE else _one_of(self.showing, chance)
            window = self._windows[number]
            if (target := self.target(window, kind)).weights.any():
                return window.features, self._cue(kind, window, chance), target

    def target(self, window: Window, kind: str) -> Target:
        boxes, bounds, known, mistaken = [_NONE], [_NONE], inside(_NONE), inside(_NONE)
        for patch in window.patches:
            picture, own = patch.picture, patch.in_window(patch.picture.boxes.get(kind, _NONE))
            there = picture.maybe | {name for name, some in picture.boxes.items() if len(some)}
            doubted = kind in picture.maybe or (kind not in picture.boxes and self._kin[kind] & there)
            if not self._used(picture, kind):
                continue
            boxes.append(own)
            bounds.append(np.tile(patch.bounds, (len(own), 1)))
            if not doubted:
                kin = np.vstack([_NONE, *(picture.boxes.get(name, _NONE) for name in self._kin[kind])])
                known |= inside(patch.bounds) & ~inside(patch.in_window(kin))
            else:
                known |= inside(patch.bounds) & inside(self._middles_of_others(patch, kind))
            mistaken |= inside(patch.bounds) & inside(patch.in_window(picture.mistakes.get(kind, _NONE)))
        return Target.of(np.vstack(boxes), np.vstack(bounds), (known | mistaken).float())

    def _middles_of_others(self, patch: Patch, kind: str) -> Boxes:
        """Even where a kind may be unlabelled, it is not there. Else boats would never teach what a car is not."""
        holders = {kind, *self._kin[kind], *RECIPE["holders"], *(["building"] if kind in RECIPE["on_roofs"] else [])}
        others = (
            own for name, own in patch.picture.boxes.items() if name not in holders and self._used(patch.picture, name)
        )
        boxes = patch.in_window(np.vstack([_NONE, *others]))
        inwards = np.array([0.2, 0.2, -0.2, -0.2], np.float32)
        return np.asarray(boxes + np.tile(boxes[:, 2:] - boxes[:, :2], 2) * inwards)

    def _absent(self, chance: np.random.Generator) -> tuple[int, str]:
        if self._mistaken and chance.random() < _MISTAKEN_SHARE:
            return _one_of(self._mistaken, chance)
        number = int(chance.integers(len(self._windows)))
        if chance.random() < _COMMON_SHARE:
            return number, _one_of(self.showing, chance)[1]
        fits = self._fits[number] / 2 + np.isin(self._names, self._shown)
        return number, self._names[int((fits + chance.gumbel(size=len(fits))).argmax())]

    def _other_words(self, chance: np.random.Generator) -> tuple[Features, Cue, Target]:
        features, glossary = self._windows[chance.choice(self._wholly_used)].features, self._words.glossary
        fits = (100 * features.pooled[::2, ::2].flatten(0, 1).float() @ glossary.T).log_softmax(-1).amax(0)
        drawn = fits / 2 + torch.tensor(chance.gumbel(size=len(fits)))
        phrase = drawn.masked_fill(~self._words.unlabelled | (fits >= _UNLIKELY), -torch.inf).argmax()
        return features, Cue(glossary[phrase]), Target.of(_NONE, _NONE, torch.ones(SIDE, SIDE))

    def _cue(self, kind: str, window: Window, chance: np.random.Generator) -> Cue:
        way = chance.choice(len(_WAYS), p=_WAYS) if kind in self.showing else 1
        number = self.kinds.index(kind) + 1 if kind in self.kinds else 0
        if way < 2:
            return Cue(self._words.of(kind), number if way == 0 else 0)
        sets = self._examples[kind]
        own = [patch.picture.set for patch in window.patches if patch.picture.set in sets] or sorted(sets)
        looks = sets[own[chance.integers(len(own))]]
        examples = torch.stack(
            [looks[at] for at in chance.integers(len(looks), size=chance.integers(_MOST_EXAMPLES) + 1)]
        )
        own_vector = number if way == 2 and chance.random() < 0.4 else 0
        return Cue(self._words.of(kind) if way == 2 else None, own_vector, examples.mean(0))


def _one_of(windows: Mapping[str, Sequence[int]], chance: np.random.Generator) -> tuple[int, str]:
    """A rare kind comes more often than its share."""
    kinds, shares = list(windows), np.array([len(each) for each in windows.values()]) ** 0.6
    kind = kinds[chance.choice(len(shares), p=shares / shares.sum())]
    return chance.choice(windows[kind]), kind


def _whole(patch: Patch, boxes: Boxes) -> Boxes:
    """Those whose middle shows, and that are of a length that the head finds."""
    moved = patch.in_window(boxes)
    middles, lengths = (moved[:, :2] + moved[:, 2:]) / 2, (moved[:, 2:] - moved[:, :2]).max(1, initial=0)
    shown = ((middles > patch.bounds[:2]) & (middles < patch.bounds[2:])).all(1)
    return np.asarray(moved[shown & (lengths > 14) & (lengths < 300)])


def _fits(features: Features, vectors: Tensor, cues: Cues) -> list[float]:
    cells = features.cells[::2, ::2].flatten(0, 1).float()
    return (cells @ vectors.T - (100 * cells @ cues.ordinary.T).logsumexp(-1, keepdim=True)).amax(0).tolist()
