"""Fits how much each of a cue's maps counts, for words that name no kind of cover."""

from collections.abc import Iterator, Sequence

import numpy as np
import torch
from numpy.typing import NDArray
from sklearn.linear_model import LogisticRegression

from captioner_svc.detection.cover import SIDE, WORD_MAPS, CoverHead
from captioner_svc.detection.cues import Cue, Cues
from captioner_svc.detection.encoders import GRID
from skycaption.model.detection import WINDOW
from skycaption_lab.training.areas.fitting import Sample
from skycaption_lab.training.areas.labels import bits, in_boxes
from skycaption_lab.training.areas.scenes import MASKED
from skycaption_lab.training.detector.words import Words

_COVER = {
    "water": ["water"],
    "forest": ["trees"],
    "lawn": ["grass"],
    "farmland": ["fields"],
    "bare ground": ["bare ground"],
    "building": ["buildings"],
    "road": ["roads"],
}
_BOXED = ("tennis court", "football field", "baseball diamond", "pond", "solar panel", "storage tank", "harbor")
_WINDOWS = 16
_CELLS = (np.indices((GRID, GRID))[::-1].reshape(2, -1).T + 0.5) * WINDOW / GRID


def fit_words(head: CoverHead, cues: Cues, words: Words, samples: Sequence[Sample]) -> None:
    """On words whose ground is known, each in some windows that show it and in as many that do not."""
    maps, answers, chance = [], [], np.random.default_rng(0)
    shuffled = [samples[at] for at in chance.permutation(len(samples))]
    for word in (*_COVER, *_BOXED):
        for sample, yes, no in _windows(word, shuffled):
            own = cues.maps(sample.features, cues.looks(sample.features), Cue(words.of(word)))
            maps.append(own.numpy()[yes | no, :WORD_MAPS])
            answers.append(yes[yes | no])
    fitted = LogisticRegression(C=0.01, max_iter=300).fit(np.concatenate(maps), np.concatenate(answers))
    head.by_words.load_state_dict({"weight": torch.tensor(fitted.coef_), "bias": torch.tensor(fitted.intercept_)})


def _windows(word: str, samples: Sequence[Sample]) -> Iterator[tuple[Sample, NDArray[np.bool_], NDArray[np.bool_]]]:
    """With the cells that are that, and those that are not."""
    left = {True: _WINDOWS, False: _WINDOWS}
    for sample in samples:
        if word in _COVER:
            step, kinds = SIDE // GRID, bits(_COVER[word])
            allowed = sample.allowed.reshape(SIDE, SIDE)[step // 2 :: step, step // 2 :: step].ravel()
            yes, no = allowed == kinds, allowed & kinds == 0
        elif any(word in each.picture.maybe or each.picture.set == MASKED for each in sample.patches):
            continue
        else:
            own = [each.in_window(each.picture.boxes[word]) for each in sample.patches if word in each.picture.boxes]
            boxes = np.concatenate([np.zeros((0, 4)), *own])
            yes, no = in_boxes(_CELLS, boxes, 0.8), ~in_boxes(_CELLS, boxes)
        if left[shows := bool(yes.any())] and (shows or no.all()):
            left[shows] -= 1
            yield sample, yes, no
