"""The encoder's gRPC face."""

import grpc
from google.protobuf.wrappers_pb2 import StringValue

from encoder_svc.service import Encoder
from skycaption.common.v1 import search_pb2
from skycaption.common.v1.encoding_pb2 import EncodedQuery, EncodedText
from skycaption.encoder.v1 import encoder_pb2 as pb
from skycaption.encoder.v1.encoder_pb2_grpc import EncoderServiceServicer
from skycaption.modes import Mode
from skycaption.rpc import wire
from skycaption.runtime.cache import Cache
from skycaption.values import Bag, Description, Vector

_MODES = {search_pb2.MODE_HYBRID: Mode.HYBRID, search_pb2.MODE_WMD: Mode.WMD, search_pb2.MODE_VISUAL: Mode.VISUAL}


class EncoderServicer(EncoderServiceServicer):
    def __init__(self, encoder: Encoder, cache: Cache) -> None:
        self._encoder = encoder
        self._cache = cache

    def EncodeTexts(self, request: pb.EncodeTextsRequest, context: grpc.ServicerContext) -> pb.EncodeTextsResponse:
        def encode(positions: list[int]) -> list[EncodedText]:
            encoded = (self._encoder.encode(request.texts[position]) for position in positions)
            return [wire.pack_bags([bag], vectors) for bag, vectors in encoded]

        bags: list[Bag] = []
        table: dict[str, Vector] = {}
        for each in self._cache.through(EncodedText, [StringValue(value=text) for text in request.texts], encode):
            (bag,), vectors = wire.unpack_bags(each)
            bags.append(bag)
            table |= vectors
        return pb.EncodeTextsResponse(encoded=wire.pack_bags(bags, table))

    def GetContrast(self, request: pb.GetContrastRequest, context: grpc.ServicerContext) -> pb.GetContrastResponse:
        return pb.GetContrastResponse(contrast=self._encoder.contrast.get())

    def EncodeQuery(self, request: pb.EncodeQueryRequest, context: grpc.ServicerContext) -> pb.EncodeQueryResponse:
        def encode(_: list[int]) -> list[EncodedQuery]:
            if request.unprompted:
                return [wire.pack_query(self._encoder.unprompted(request.text))]
            wanted: list[str | Description] = [request.text] if request.text else []
            wanted += map(wire.unpack_description, request.examples)
            avoided: list[str | Description] = [*request.not_texts, *map(wire.unpack_description, request.not_examples)]
            return [wire.pack_query(self._encoder.query(wanted, avoided, _MODES.get(request.mode)))]

        return pb.EncodeQueryResponse(query=self._cache.through(EncodedQuery, [request], encode)[0])

    def EncodeThingQuery(
        self, request: pb.EncodeThingQueryRequest, context: grpc.ServicerContext
    ) -> pb.EncodeThingQueryResponse:
        return self._encoder.things.query(request)

    def Learn(self, request: pb.LearnRequest, context: grpc.ServicerContext) -> pb.LearnResponse:
        return self._encoder.things.learn(request)
