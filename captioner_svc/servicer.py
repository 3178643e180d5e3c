"""The captioner's gRPC face."""

from concurrent.futures import CancelledError

import grpc

from captioner_svc.service import Captioner
from skycaption.captioner.v1 import captioner_pb2 as pb
from skycaption.captioner.v1.captioner_pb2_grpc import CaptionerServiceServicer
from skycaption.common.v1.encoding_pb2 import Description
from skycaption.common.v1.things_pb2 import Detections
from skycaption.errors import DeadlineError
from skycaption.rpc import wire
from skycaption.runtime.cache import Cache
from skycaption.values import Pixels


class CaptionerServicer(CaptionerServiceServicer):
    def __init__(self, captioner: Captioner, cache: Cache) -> None:
        self._captioner = captioner
        self._cache = cache

    def CaptionPictures(
        self, request: pb.CaptionPicturesRequest, context: grpc.ServicerContext
    ) -> pb.CaptionPicturesResponse:
        def describe(pictures: list[Pixels]) -> list[Description]:
            futures = self._captioner.submit(pictures, urgent=request.urgent)

            def abandon() -> None:
                for future in futures:
                    future.cancel()

            if not context.add_callback(abandon):
                abandon()
            try:
                return [wire.pack_description(future.result()) for future in futures]
            except CancelledError:
                raise DeadlineError("The call ended before its pictures were captioned. Try again.") from None

        sent = request.pictures
        if request.HasField("shared_from"):
            shapes = ((each.height, each.width) for each in sent)
            descriptions = describe(self._captioner.shared(request.shared_from, shapes))
        else:
            descriptions = self._cache.through(
                Description, sent, lambda positions: describe([wire.unpack_pixels(sent[at]) for at in positions])
            )
        return pb.CaptionPicturesResponse(descriptions=descriptions, side=self._captioner.side)

    def GetDevice(self, request: pb.GetDeviceRequest, context: grpc.ServicerContext) -> pb.GetDeviceResponse:
        return pb.GetDeviceResponse(kind=self._captioner.device)

    def FindObjects(self, request: pb.FindObjectsRequest, context: grpc.ServicerContext) -> pb.FindObjectsResponse:
        scene = self._captioner.find_objects(wire.unpack_pixels(request.picture), request.min_score)
        return pb.FindObjectsResponse(scene=scene.message())

    def Detect(self, request: pb.DetectRequest, context: grpc.ServicerContext) -> pb.DetectResponse:
        def detect(positions: list[int]) -> list[Detections]:
            windows = [request.windows[position] for position in positions]
            return self._captioner.detecting.get().detect(request.cue, windows, context.is_active)

        keys = [pb.DetectRequest(cue=request.cue, windows=[window]) for window in request.windows]
        return pb.DetectResponse(windows=self._cache.through(Detections, keys, detect, self._captioner.detector))

    def Trace(self, request: pb.TraceRequest, context: grpc.ServicerContext) -> pb.TraceResponse:
        return self._captioner.detecting.get().trace(request)

    def Tune(self, request: pb.TuneRequest, context: grpc.ServicerContext) -> pb.TuneResponse:
        return self._captioner.detecting.get().tune(request)
