"""The captioner's part of `find` and `teach`."""

import hashlib
from collections.abc import Callable, Sequence
from functools import partial

from captioner_svc.detection.area_tuning import tune_areas
from captioner_svc.detection.areas import Areas
from captioner_svc.detection.detector import Detector
from captioner_svc.detection.tracing import trace
from captioner_svc.detection.tuning import tune
from captioner_svc.settings import CaptionerSettings
from skycaption.captioner.v1 import captioner_pb2 as pb
from skycaption.common.v1.encoding_pb2 import Pixels
from skycaption.common.v1.things_pb2 import Cue, Detections
from skycaption.errors import DeadlineError, InvalidInputError
from skycaption.model.detection import WINDOW
from skycaption.rpc import wire
from skycaption.runtime.recent import Recent

# Blocks share the windows at their borders, and each takes a few kilobytes.
_KEPT_DETECTIONS = 8192


class Detecting:
    def __init__(self, settings: CaptionerSettings) -> None:
        self._detector = Detector(settings.detector_folder, settings.device)
        self._areas = Areas(self._detector)
        self._seen = Recent[Detections](_KEPT_DETECTIONS)

    def detect(self, cue: Cue, windows: list[Pixels], is_wanted: Callable[[], bool]) -> list[Detections]:
        name = hashlib.sha256(cue.SerializeToString()).digest()
        see = (
            partial(self._areas.draw, wanted=self._areas.wanted(cue))
            if cue.extended
            else partial(self._detector.detect, asked=self._detector.asked(cue))
        )

        if any((each.width, each.height) != (WINDOW, WINDOW) for each in windows):
            raise InvalidInputError(f"The detector's windows are {WINDOW} px a side.")

        def detect(batch: Sequence[Pixels]) -> list[Detections]:
            if not is_wanted():
                raise DeadlineError("The call ended before its windows were looked at. Try again.")
            digests = [hashlib.sha256(name + each.rgb).digest() for each in batch]
            return self._seen.many(digests, list(map(wire.unpack_pixels, batch)), see)

        return self._detector.in_batches(detect, windows)

    def trace(self, request: pb.TraceRequest) -> pb.TraceResponse:
        lessons = list(request.lessons)
        trace(self._detector, self._detector.asked(request.cue), request.size, lessons)
        return pb.TraceResponse(traced=[mark.traced for each in lessons for mark in each.marks])

    def tune(self, request: pb.TuneRequest) -> pb.TuneResponse:
        if request.cue.extended:
            return tune_areas(self._areas, self._areas.wanted(request.cue), list(request.lessons))
        return tune(self._detector, self._detector.asked(request.cue), list(request.lessons))
