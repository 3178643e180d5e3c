"""Trains the cover head from the start. It shares most of its windows, and so their features, with the object head."""

from itertools import chain
from pathlib import Path

import numpy as np

from captioner_svc.detection.cover import Sight
from captioner_svc.detection.weights import load_head, saved
from skycaption.client.files import replacing
from skycaption.errors import InvalidInputError
from skycaption.model import DEFAULT_MODEL, ModelFolder
from skycaption.model.detection import COVER_WEIGHTS, SHIPPED, DetectorFolder
from skycaption.model.ground import Ground
from skycaption.model.progress import Stages
from skycaption_lab.training.areas.calibration import calibrate
from skycaption_lab.training.areas.fitting import Sample, fit
from skycaption_lab.training.areas.labels import Labeller
from skycaption_lab.training.areas.scenes import scene_windows, sea_bed_windows
from skycaption_lab.training.areas.words import fit_words
from skycaption_lab.training.detector.features import FeatureCache
from skycaption_lab.training.detector.pictures import all_windows
from skycaption_lab.training.detector.words import Words

# Of the object head's windows it takes this share, and all that have strokes.
_EVERY = 3


def train_areas(data: Path, out: Path, steps: int, cache: Path, device: str | None, stages: Stages) -> None:
    """`out` is a detector's folder that has no cover head, or a new one, which gets the shipped object head."""
    if (out / COVER_WEIGHTS).exists():
        raise InvalidInputError(f"{out} has a head for areas already. Name a new folder, or one of `train-detector`.")
    is_new = not (out.exists() and (out.is_file() or any(out.iterdir())))
    detector, model = DetectorFolder.open(SHIPPED if is_new else out), ModelFolder.open(DEFAULT_MODEL)
    cues, ground = load_head(detector).cues, Ground.of(model.config.ground, model.part("captioner"))
    assert ground
    features = FeatureCache(cache, cues.axes.half(), device)
    labeller, report = Labeller(data, features.encoders), stages("Features")
    shared = (each for at, each in enumerate(all_windows(data)) if not at % _EVERY or labeller.has_strokes(each[1]))
    windows, samples = list(chain(shared, scene_windows(data), sea_bed_windows(data))), []
    for window, patches in windows:
        seen, pixels = features.of(window), np.array(window)
        samples.append(Sample.of(seen, patches, Sight.of(seen, pixels), labeller.of(patches, seen, pixels)))
        report(len(samples), len(windows), "")
    head = fit(samples, steps, stages("Training"))
    calibrate(head, data, features)
    fit_words(head, cues, Words(ground, cues.axes), samples)
    if is_new:
        DetectorFolder.write(out, detector.config, detector.weights.read_bytes())
    with replacing(out / COVER_WEIGHTS) as draft:
        draft.write_bytes(saved(head))
