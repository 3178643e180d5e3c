"""The encoder's part of `find` and `teach`."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import lru_cache

import numpy as np

from encoder_svc.things.kinds import Kinds
from encoder_svc.things.learning import learn
from encoder_svc.things.names import Name, look_alikes, name_of, parts_of
from encoder_svc.things.queries import ThingQueries, by_look
from skycaption.common.v1 import things_pb2
from skycaption.encoder.v1 import encoder_pb2 as pb
from skycaption.errors import InvalidInputError, ModelError, ModelMismatchError
from skycaption.model.backbones import backbone_of
from skycaption.model.detection import COVER, PROMPT, SIGLIP
from skycaption.model.ground import Ground
from skycaption.model.linalg import Matrix, unit
from skycaption.rpc import wire
from skycaption.runtime.lazy import Lazy
from skycaption.runtime.settings import Settings
from skycaption.values import CELL_WIDTH, Query, ThingQuery, Vector

_LARGEST_WEIGHT = 1e6
_EXTENDED = {things_pb2.SHAPE_OBJECTS: False, things_pb2.SHAPE_AREAS: True}
_KEPT_TEXTS = 256
_AGAIN = "Teach it again, which needs no new marks."


class Things:
    """`read` gives a text's `hybrid` query and its unit vector."""

    def __init__(self, settings: Settings, read: Callable[[str], tuple[Query, Vector]]) -> None:
        self._settings, folder = settings, settings.model_folder
        captioner = folder.part("captioner")
        ground = Ground.of(folder.config.ground, captioner)
        if ground is None:
            raise ModelError(f"The model '{folder.name}' keeps no cells. Index with one that does.")
        self._ground, self._read, self._kinds = ground, read, Kinds(ground)
        self._queries = ThingQueries(ground, captioner, ground.glossary.shape[1] + folder.config.traits)
        self._tower = Lazy(lambda: backbone_of(SIGLIP).text_tower(SIGLIP))
        # Each page of a search asks again.
        self._embedded = lru_cache(_KEPT_TEXTS)(lambda text: self._tower.get().embed([PROMPT.format(text)])[0])

    def query(self, request: pb.EncodeThingQueryRequest) -> pb.EncodeThingQueryResponse:
        text, learnt, extended = request.text, request.learnt, _EXTENDED.get(request.shape)
        kind = self._kinds.of(text, *self._read(text)) if text else None
        if request.HasField("learnt"):
            query = self._of_finder(request, extended=learnt.extended if extended is None else extended)
        else:
            assert kind
            if extended is None:
                extended = kind.extended and not (request.counting and kind.is_counted)
            wording = kind.name.plural if request.counting and not extended else text
            wording = kind.cover if request.counting and extended and kind.cover else wording
            parts = parts_of(kind.cover if request.counting else kind.like_cover)
            query = self._queries.of_words(*self._read(wording), parts, extended=extended)
        reply = pb.EncodeThingQueryResponse(
            query=wire.pack_thing_query(query), only_objects=bool(kind and kind.is_counted and not kind.cover)
        )
        if request.counting and not query.extended:
            cue, size = reply.query.cue, reply.query.size
            cue.SetInParent()
            if kind:
                cue.CopyFrom(self._cue(kind.name))
                size.metres, size.most_metres = kind.name.usual_metres, kind.name.most_metres
            if learnt.HasField("tuning") and not learnt.extended:
                cue.tuning.CopyFrom(learnt.tuning)
                size.CopyFrom(learnt.size)
            elif kind:
                cue.look_alikes.extend(self._cue(name_of(each)) for each in look_alikes(kind.name.kind))
            # A finder's marks may show that its things are smaller.
            size.least_metres = kind.name.least_metres if kind and size.metres > kind.name.least_metres else 0
        elif request.counting and (learnt.extended or not request.HasField("learnt")):
            reply.query.cue.CopyFrom(self._area_cue(text, kind.cover if kind else None))
            if learnt.extended:
                reply.query.cue.tuning.CopyFrom(learnt.tuning)
        return reply

    def learn(self, request: pb.LearnRequest) -> pb.LearnResponse:
        described, config = list(map(wire.unpack_description, request.descriptions)), self._ground.config.finding
        words, words_fit = None, False
        if request.text:
            hybrid, sentence = self._read(request.text)
            words = self._ground.cell_queries(sentence[None]).vectors[0]
            marked = (
                each for each, own in zip(described, request.lessons, strict=True) if any(m.yes for m in own.marks)
            )
            words_fit = min(map(by_look(hybrid).score_by_look, marked)) >= config.least_tile_score
        background = list(map(wire.unpack_description, request.background))
        weights = learn(request.lessons, described, background, words, config, extended=request.extended)
        learnt = things_pb2.Learnt(
            fingerprint=self._settings.model_folder.fingerprint,
            weights=weights.tolist(),
            extended=request.extended,
            words_fit=words_fit and not request.extended,
        )
        return pb.LearnResponse(learnt=learnt)

    def _of_finder(self, request: pb.EncodeThingQueryRequest, *, extended: bool) -> ThingQuery:
        learnt, weights = request.learnt, np.array(request.learnt.weights, np.float32)
        is_stale = learnt.tuning.detector != self._settings.detector_folder.fingerprint
        if learnt.fingerprint != self._settings.model_folder.fingerprint or is_stale:
            raise ModelMismatchError(f"Another model or release learnt this finder. {_AGAIN}")
        if not (len(weights) == CELL_WIDTH + 1 and np.abs(weights).max() < _LARGEST_WEIGHT):
            raise InvalidInputError(f"What the finder learnt is damaged. {_AGAIN}")
        query = self._queries.of_finder(weights, extended=extended)
        if request.counting and learnt.words_fit and request.text and not extended:
            return replace(query, tile=by_look(self._read(request.text)[0]))
        return query

    def _cue(self, name: Name) -> things_pb2.Cue:
        words = wire.pack_vector(unit(self._vectors([name.singular, name.plural]).mean(0)))
        return things_pb2.Cue(
            words=words, kind=name.kind if name.kind in self._settings.detector_folder.config.kinds else ""
        )

    def _area_cue(self, text: str, cover: str | None) -> things_pb2.Cue:
        if (parts := parts_of(cover)) and {*parts} <= {*COVER}:
            return things_pb2.Cue(extended=True, cover=parts)
        words = wire.pack_vector(self._vectors([cover or text])[0]) if text else b""
        return things_pb2.Cue(extended=True, words=words)

    def _vectors(self, texts: Sequence[str]) -> Matrix:
        """By the detector's text model, which is mostly the archive's too."""
        backbone = self._settings.model_folder.config.backbone
        if (backbone.source, backbone.revision) == (SIGLIP.source, SIGLIP.revision):
            return np.stack([self._read(text)[1] for text in texts])
        return unit(np.stack(list(map(self._embedded, texts))))
