"""The direction that a sentence has among the training pictures' traits."""

from collections.abc import Sequence

import numpy as np

from encoder_svc.queries.languages import Translation
from encoder_svc.queries.sentences import SentenceReader, weights_under
from encoder_svc.words.lexicon import Lexicon
from skycaption.model import Part
from skycaption.model.config import AdapterConfig
from skycaption.model.ground import Ground
from skycaption.model.linalg import softmax, unit
from skycaption.values import Vector


class TextAdapter:
    """Words that the training captions used give the direction. Others borrow it from the pictures that they fit."""

    def __init__(self, config: AdapterConfig, part: Part, lexicon: Lexicon, ground: Ground | None) -> None:
        self._config = config
        self._reader = SentenceReader(part, lexicon)
        self._clusters = weights_under(part, "clusters")
        # All sentences share a direction that favours a few clusters, whatever the words.
        self._shared = config.centring * ground.text_centre if ground else 0.0
        self._half_known = float(np.clip(config.half_known_share * lexicon.pictures, 1, config.half_known_most))

    def direction(self, tokens: Sequence[str], read: Translation) -> Vector:
        config, clusters = self._config, self._clusters
        own = (1 - read.foreign) * unit(self._reader.read(tokens))
        covered = self._reader.coverage(tokens, self._half_known)
        by_look = config.cluster_look * clusters["vectors"] @ (read.vector - self._shared)
        borrowed = softmax(by_look + config.cluster_words * clusters["directions"] @ own) @ clusters["directions"]
        direction = covered * own + (1 - covered * (1 - read.foreign)) * config.borrowed * borrowed
        return direction.astype(np.float32)
