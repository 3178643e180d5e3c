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

_LARGEST_WEIGHT = 1e6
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
        if not learnt.tile_weights:
            raise ModelMismatchError("This finder has format 1. Teach it again, which needs no new marks.")
        rows = [np.array(each, np.float32) for each in (learnt.weights, learnt.object_weights, learnt.tile_weights)]
        weights, object_weights, tile_weights = rows
        lengths = [CELL_WIDTH + 1, 0 if learnt.extended else 2 * CELL_WIDTH + 1, self._queries.width + 1]
        if not (list(map(len, rows)) == lengths and np.abs(np.concatenate(rows)).max() < _LARGEST_WEIGHT):
            raise InvalidInputError("What the finder learnt is damaged. Teach it again, which needs no new marks.")
        kind = Kind(learnt.extended if extended is None else extended, learnt.metres)
        hybrid = self._read(request.text)[0] if learnt.words_fit and request.text else None
        return self._queries.of_finder(weights, object_weights, tile_weights, kind, hybrid)

    def learn(self, request: pb.LearnRequest) -> pb.LearnResponse:
        described = list(map(wire.unpack_description, request.descriptions))
        words, metres = None, 0.0
        if request.text:
            hybrid, sentence = self._read(request.text)
            scores = np.array(list(map(by_look(hybrid).score_by_look, described)))
            extended, metres, _ = self._queries.kinds.of(sentence)
            alone = self._queries.of_words(hybrid, sentence, extended=False)
            words = Words(alone.wanted[0, :-1], scores, extended, alone)
        background = list(map(wire.unpack_description, request.background))
        found = learn(request.lessons, described, background, words, self._ground.config)
        learnt = things_pb2.Learnt(
            fingerprint=self._fingerprint,
            weights=found.weights.tolist(),
            object_weights=found.object_weights.tolist(),
            tile_weights=found.tile_weights.tolist(),
            extended=found.extended,
            metres=metres,
            words_fit=found.words_fit,
        )
        return pb.LearnResponse(learnt=learnt, quality=found.quality)
