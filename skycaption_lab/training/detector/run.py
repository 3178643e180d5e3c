"""Trains a detector from the start: features, a trial head that calibrates, and then the head that is kept."""

from collections.abc import Callable, Collection
from functools import partial
from pathlib import Path

import numpy as np

from captioner_svc.detection.cues import Cue
from captioner_svc.detection.head import Head
from captioner_svc.detection.weights import saved
from captioner_svc.devices import usable_device
from encoder_svc.things.names import listed
from skycaption.errors import InvalidInputError
from skycaption.model import DEFAULT_MODEL, ModelFolder
from skycaption.model.detection import DetectorConfig, DetectorFolder
from skycaption.model.ground import Ground
from skycaption.model.progress import Report, Stages
from skycaption_lab.training.detector.calibration import Peaks, balanced, calibrated, peaks_of
from skycaption_lab.training.detector.features import FeatureCache
from skycaption_lab.training.detector.fitting import cues_of, fit
from skycaption_lab.training.detector.outlines import Outlines
from skycaption_lab.training.detector.pictures import RECIPE, all_windows, window_count
from skycaption_lab.training.detector.samples import Samples, Window
from skycaption_lab.training.detector.segmenter import outlines_of
from skycaption_lab.training.detector.windows import Picture
from skycaption_lab.training.detector.words import Words, axes_of

_TRIED_WINDOWS = 80


class Training:
    def __init__(self, data: Path, cache: Path, device: str | None, report: Report) -> None:
        model = ModelFolder.open(DEFAULT_MODEL)
        ground = Ground.of(model.config.ground, model.part("captioner"))
        assert ground
        axes = axes_of(ground)
        features, self.windows = FeatureCache(cache, axes, device), list[Window]()
        for window, patches in all_windows(data):
            self.windows.append(Window(features.of(window), patches, np.asarray(window)))
            report(len(self.windows), window_count(), "")
        self.words, self.device = Words(ground, axes), usable_device(device)
        self._draw = partial(outlines_of, encoders=features.encoders, cache=cache / "outlines")
        self.cues = cues_of(self.words, [each.features for each in self.windows[::8]])

    def samples(self, used: Callable[[Picture, str], bool]) -> Samples:
        return Samples(self.windows, used, list(listed()["objects"]), self.words, self.cues)

    def tried(self, head: Head, kinds: list[str], samples: Samples, kind: str) -> Peaks:
        """On the windows that show it, and as many that are known not to."""
        showing = sorted(set(samples.showing[kind]))
        showing = showing[:: len(showing) // _TRIED_WINDOWS + 1]
        others = self.windows[:: len(self.windows) // len(showing) + 1]
        targets = ((each, samples.target(each, kind)) for each in (*(self.windows[at] for at in showing), *others))
        cue = Cue(self.words.of(kind), kinds.index(kind) + 1 if kind in kinds else 0)
        return peaks_of(head, cue, ((window, target) for window, target in targets if target.weights.any()))

    def calibration(self, steps: int, report: Report) -> DetectorConfig:
        """By a head that saw neither the held pictures, nor some kinds at all."""
        unseen = set(RECIPE["unseen"])
        samples = self.samples(lambda picture, kind: not picture.held and kind not in unseen)
        head = fit(samples, self.cues, steps, self.device, report)
        held = self.samples(lambda p, kind: p.held or kind in unseen)
        trained, words = (
            [self.tried(head, samples.kinds, held, kind) for kind in kinds if kind in held.showing]
            for kinds in (samples.kinds, sorted(unseen))
        )
        return DetectorConfig(kinds=(), trained=calibrated(trained), words=balanced(words), taught=balanced(trained))

    def detector(
        self, out: Path, config: DetectorConfig, without: Collection[str], steps: int, stages: Stages
    ) -> DetectorFolder:
        def used(picture: Picture, kind: str) -> bool:
            return not {picture.set.rpartition("/")[2], kind} & {*without}

        samples = self.samples(used)
        head = fit(samples, self.cues, steps, self.device, stages("Training"))
        report = stages("Outlines")
        outlines = Outlines(self.windows, self._draw)
        head.outliner = outlines.fit(samples.kinds, used, max(steps // 2, 1), self.device, report)
        return DetectorFolder.write(out, config.model_copy(update={"kinds": tuple(samples.kinds)}), saved(head))


def train_detector(
    data: Path, out: Path, without: Collection[str], steps: int, cache: Path, device: str | None, stages: Stages
) -> DetectorFolder:
    """`without` names sets and kinds to hold out, to measure it on those."""
    known = {*(name.rpartition("/")[2] for name in RECIPE["labelled"]), "ucm", "rsicd", *listed()["objects"]}
    if unknown := sorted(set(without) - known):
        raise InvalidInputError(
            f"{unknown[0]!r} is no set or kind. Name a folder such as cars, or a kind such as boat."
        )
    training = Training(data, cache, device, stages("Features"))
    config = training.calibration(max(steps // 4, 1), stages("Calibrating"))
    return training.detector(out, config, without, steps, stages)
