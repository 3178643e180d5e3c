"""The real networks, made to do each piece of work once in a process, however many tests ask for it."""

import hashlib
from functools import cache
from pathlib import Path

from captioner_svc.detection import detector, service, tuning
from skycaption.model.backbones import siglip, siglip2
from skycaption.runtime.recent import Recent

_TUNE = service.Detecting.tune


def share_networks(patch):
    detectors, tunings = Recent(2), Recent(16)

    def one_detector(folder, device):
        return detectors.get((folder.fingerprint, device), lambda: detector.Detector(folder, device))

    def one_tuning(self, request):
        """Tuning is seeded, and tells sources apart by their content, so it gives the same for a copy elsewhere."""
        asked = type(request).FromString(request.SerializeToString())
        for lesson in (each for each in asked.lessons if each.content_hash):
            lesson.source = lesson.source_hash = ""
        digest = hashlib.sha256(asked.SerializeToString(deterministic=True)).digest()
        return tunings.get((self._detector.folder.fingerprint, digest), lambda: _TUNE(self, request))

    patch.setattr(detector, "_KEPT_FEATURES", 400)
    patch.setattr(service, "Detector", one_detector)
    patch.setattr(service.Detecting, "tune", one_tuning)
    for backbone in (siglip, siglip2):
        patch.setattr(backbone, "text_tower", _one_from_the_hub(backbone.text_tower))


def teach_briefly(patch):
    """A few steps on one view of each mark, taken afresh each time. All else in teaching is as usual."""
    patch.setattr(tuning, "_MOST_ROUNDS", 1)
    patch.setattr(tuning, "_MOST_STEPS", 6)
    patch.setattr(service.Detecting, "tune", _TUNE)


def _one_from_the_hub(load):
    """Tests change the files of local ones."""
    once = cache(load)
    return lambda config: load(config) if Path(config.source).is_absolute() else once(config)
