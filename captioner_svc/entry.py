"""Puts the captioner together."""

from contextlib import ExitStack
from functools import partial

from captioner_svc.service import Captioner
from captioner_svc.servicer import CaptionerServicer
from captioner_svc.settings import CaptionerSettings
from skycaption.captioner.v1.captioner_pb2 import CaptionPicturesRequest
from skycaption.captioner.v1.captioner_pb2_grpc import add_CaptionerServiceServicer_to_server
from skycaption.rpc.server import Service
from skycaption.runtime.cache import Cache


def build(settings: CaptionerSettings) -> Service:
    cache, captioner, held = Cache(settings), Captioner(settings), ExitStack()
    held.callback(cache.close)
    held.callback(captioner.close)
    return Service(
        name="skycaption.captioner.v1.CaptionerService",
        register=partial(add_CaptionerServiceServicer_to_server, CaptionerServicer(captioner, cache)),
        warm=captioner.warm,
        close=held.close,
        fingerprint=settings.model_folder.fingerprint,
        heavy=("Detect", "Trace", "Tune"),
        is_bulk=lambda request: isinstance(request, CaptionPicturesRequest) and not request.urgent,
    )
