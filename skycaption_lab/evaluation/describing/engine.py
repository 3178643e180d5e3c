"""The services' own models in this process, with every slow result kept on disk."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from captioner_svc.embedding.embedder import Embedder
from captioner_svc.relations.prepositions import Predictor
from captioner_svc.relations.selection import arrange
from encoder_svc.model import TextModel
from gateway.describe.providers.vectors import VectorCache
from matcher_svc.distances import distances
from skycaption.model import ModelFolder
from skycaption.model.linalg import Matrix
from skycaption.model.progress import unreported
from skycaption.rpc.scenes import Scene
from skycaption.runtime.lazy import Lazy
from skycaption.text.tokeniser import tokenise
from skycaption.values import Pixels, Vector
from skycaption_lab.data.features import Features
from skycaption_lab.evaluation.describing.detections import Detections


class CachedEngine:
    """An `Engine`. What it keeps depends on the detector and the backbone, and not on a model's trained parts."""

    def __init__(self, model: ModelFolder, predictor: Predictor, cache: Path, device: str | None) -> None:
        self._config = model.config.backbone
        self.reads_text = self._config.reads_text
        self._predictor = predictor
        self._detections = Detections(cache, device)
        self._features = Features(cache, unreported, device)
        self._pictures = VectorCache(cache, self._config)
        self._backbone = Lazy(lambda: Embedder(self._config, device))
        self._words = TextModel(model)

    def scene(self, photo: Pixels, min_score: float) -> Scene:
        found = [each for each in self._detections.of(photo) if each.score >= min_score]
        return arrange(found, photo.shape[1] / photo.shape[0], self._predictor)

    def picture_vectors(self, pictures: Sequence[Pixels]) -> Matrix:
        return np.stack(list(map(self._picture_vector, pictures)))

    def text_vectors(self, texts: Sequence[str]) -> Matrix:
        return self._features.texts(self._config, [" ".join(tokenise(text)) for text in texts])

    def distances(self, text: str, others: Sequence[str]) -> NDArray[np.float64]:
        bags = [self._words.bag(each) for each in (text, *others)]
        vectors = self._words.word_vectors({word for bag in bags for word in bag.words})
        return np.array(distances(bags[0], bags[1:], vectors))

    def _picture_vector(self, picture: Pixels) -> Vector:
        return self._pictures.through(picture.tobytes(), lambda: self._backbone.get().embed([picture]).vectors[0])
