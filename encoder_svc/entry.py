"""Puts the encoder together."""

from functools import partial

from encoder_svc.service import Encoder
from encoder_svc.servicer import EncoderServicer
from skycaption.encoder.v1.encoder_pb2_grpc import add_EncoderServiceServicer_to_server
from skycaption.rpc.server import Service
from skycaption.runtime.cache import Cache
from skycaption.runtime.settings import Settings


def build(settings: Settings) -> Service:
    cache, encoder = Cache(settings), Encoder(settings)
    return Service(
        name="skycaption.encoder.v1.EncoderService",
        register=partial(add_EncoderServiceServicer_to_server, EncoderServicer(encoder, cache)),
        warm=encoder.warm,
        close=cache.close,
        fingerprint=settings.model_folder.fingerprint,
        heavy=("Learn",),
    )
