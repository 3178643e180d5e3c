"""The encoder's part of `find` and `teach`."""

from collections.abc import Callable

import numpy as np

from encoder_svc.things.kinds import Kind
from encoder_svc.things.learning import Words, learn
from encoder_svc.things.queries import ThingQueries, by_look
from skycaption.common.v1 import things_pb2
from skycaption.encoder.v1 import encoder_pb2 as pb
from skycaption.errors import InvalidInputError, ModelError, ModelMismatchError
from skycaption.model import ModelFolder
from skycaption.model.ground import Ground
from skycaption.rpc import wire
from skycaption.values import CELL_WIDTH, Query, ThingQuery, Vector

_LARGEST_WEIGHT = 1e4
_EXTENDED = {things_pb2.SHAPE_OBJECTS: False, things_pb2.SHAPE_AREAS: True}


class Things:
    """`read` gives a text's `hybrid` query and its unit vector."""

    def __init__(self, folder: ModelFolder, read: Callable[[str], tuple[Query, Vector]]) -> None:
        captioner = folder.part("captioner")
        ground = Ground.of(folder.config.ground, captioner)
        if ground is None:
            raise ModelError(f"The model '{folder.name}' keeps no cells. Index with one that does.")
        self._ground, self._read = ground, read
        self._queries = ThingQueries(ground, captioner, ground.glossary.shape[1] + folder.config.traits)
        self._fingerprint = folder.fingerprint

    def query(self, request: pb.EncodeThingQueryRequest) -> ThingQuery:
        extended, learnt = _EXTENDED.get(request.shape), request.learnt
        if not request.HasField("learnt"):
            return self._queries.of_words(*self._read(request.text), extended)
        if learnt.fingerprint != self._fingerprint:
            raise ModelMismatchError("Another model learnt this finder. Teach it again, which needs no new marks.")
        weights = np.array(learnt.weights, np.float32)
        if weights.shape != (CELL_WIDTH + 1,) or not np.abs(weights).max() < _LARGEST_WEIGHT:
            raise InvalidInputError("What the finder learnt is damaged. Teach it again, which needs no new marks.")
        kind = Kind(learnt.extended if extended is None else extended, learnt.metres)
        hybrid = self._read(request.text)[0] if learnt.words_fit and request.text else None
        return self._queries.of_finder(weights, kind, hybrid)

    def learn(self, request: pb.LearnRequest) -> pb.LearnResponse:
        described = list(map(wire.unpack_description, request.descriptions))
        words, metres = None, 0.0
        if request.text:
            hybrid, sentence = self._read(request.text)
            scores = np.array(list(map(by_look(hybrid).score_by_look, described)))
            extended, metres, _ = self._queries.kinds.of(sentence)
            words = Words(self._ground.cell_queries(sentence[None]).vectors[0], scores, extended)
        cells, background = (
            [each.cells for each in described if each.cells],
            list(map(wire.unpack_cells, request.background)),
        )
        found = learn(request.lessons, cells, background, words, self._ground.config)
        learnt = things_pb2.Learnt(
            fingerprint=self._fingerprint,
            weights=found.weights.tolist(),
            extended=found.extended,
            metres=metres,
            words_fit=found.words_fit,
        )
        return pb.LearnResponse(learnt=learnt, quality=found.quality)
