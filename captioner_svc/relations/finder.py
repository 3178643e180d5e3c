"""From a photo to its scene."""

import threading

from captioner_svc.relations.detectors import load_detector
from captioner_svc.relations.prepositions import SHIPPED, Predictor
from captioner_svc.relations.selection import arrange
from captioner_svc.settings import CaptionerSettings
from skycaption.rpc.scenes import Scene
from skycaption.values import Pixels


class ObjectFinder:
    def __init__(self, settings: CaptionerSettings) -> None:
        self._predictor = Predictor.load(settings.prepositions or SHIPPED)
        self._detector = load_detector(settings.detector, settings.detector_weights, settings.device)
        # One photo keeps every core busy, and each further one at the same time would only take memory.
        self._turn = threading.Lock()

    def find(self, picture: Pixels, min_score: float) -> Scene:
        with self._turn:
            detections = self._detector.detect(picture)
        height, width, _ = picture.shape
        return arrange([each for each in detections if each.score >= min_score], width / height, self._predictor)
