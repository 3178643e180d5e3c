"""A description: checks the request, and lends the inner services to `gateway.describe`."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from gateway.api.backends import Backends
from gateway.api.examples import reading_upload
from gateway.api.providers import Providers
from gateway.api.settings import GatewaySettings
from gateway.describe.describer import Options, describe
from skycaption.captioner.v1.captioner_pb2 import FindObjectsRequest
from skycaption.client import setups
from skycaption.client.setups import Setup
from skycaption.common.v1.search_pb2 import MODE_VISUAL
from skycaption.encoder.v1.encoder_pb2 import EncodeQueryRequest, EncodeTextsRequest
from skycaption.errors import InvalidInputError
from skycaption.gateway.v1 import gateway_pb2 as pb
from skycaption.imagery import decode_image
from skycaption.matcher.v1.matcher_pb2 import MeasureDistancesRequest
from skycaption.model.config import ModelConfig
from skycaption.model.linalg import Matrix
from skycaption.rpc import checks, wire
from skycaption.rpc.channel import current_call
from skycaption.rpc.pages import chunks
from skycaption.rpc.scenes import Scene
from skycaption.text.tokeniser import tokenise
from skycaption.values import Pixels

# As many of the largest as fit in a message.
_PICTURES_AT_ONCE = 8
_TEXTS_AT_ONCE = 100


@dataclass(frozen=True, slots=True)
class Services:
    """The `Engine` of a gateway."""

    backends: Backends
    config: ModelConfig

    @property
    def reads_text(self) -> bool:
        return self.config.backbone.reads_text

    def scene(self, photo: Pixels, min_score: float) -> Scene:
        request = FindObjectsRequest(picture=wire.pack_pixels(photo), min_score=min_score)
        return Scene.of(self.backends.captioner.FindObjects(request).scene)

    def picture_vectors(self, pictures: Sequence[Pixels]) -> Matrix:
        batches = chunks(list(map(wire.pack_pixels, pictures)), _PICTURES_AT_ONCE)
        described = (each for batch in batches for each in self.backends.describe(batch, urgent=True))
        return np.stack([wire.unpack_vector(each.vector) for each in described])

    def text_vectors(self, texts: Sequence[str]) -> Matrix:
        # One a call, as that is how the encoder caches them.
        requests = (
            EncodeQueryRequest(text=" ".join(tokenise(text)), mode=MODE_VISUAL, unprompted=True) for text in texts
        )
        vectors = [wire.unpack_vector(self.backends.encoder.EncodeQuery(each).query.vector) for each in requests]
        return np.stack([vector[: len(vector) - self.config.traits] for vector in vectors])

    def distances(self, text: str, others: Sequence[str]) -> NDArray[np.float64]:
        distances: list[float] = []
        for batch in chunks(list(others), _TEXTS_AT_ONCE):
            encoded = self.backends.encoder.EncodeTexts(EncodeTextsRequest(texts=[text, *batch])).encoded
            distances += self.backends.matchers.any.MeasureDistances(
                MeasureDistancesRequest(sentences=encoded)
            ).distances
        return np.array(distances)


class Describing:
    def __init__(self, backends: Backends, settings: GatewaySettings) -> None:
        self._engine = Services(backends, settings.model_folder.config)
        self._providers = Providers(settings)

    def answer(self, request: pb.DescribeImageRequest) -> pb.DescribeImageResponse:
        options = _options(request)
        provider = self._providers.named(request.provider) if request.provider else None
        if serving := current_call.get():
            # Slow pages must leave time to answer with the others.
            options = replace(options, web_seconds=min(options.web_seconds, serving.context.time_remaining() / 2))
        return describe(self._engine, _photo(request.image), provider, options).message()


def _options(request: pb.DescribeImageRequest) -> Options:
    checks.count(request.max_pages, setups.MOST_PAGES, "pages")
    if request.setup not in pb.Setup.values():
        raise InvalidInputError(f"{request.setup} is not a set-up. Use one of {', '.join(Setup)}.")
    min_score = request.min_score if request.HasField("min_score") else setups.DEFAULT_MIN_SCORE
    if not setups.LOWEST_SCORE <= min_score <= 1:
        raise InvalidInputError(f"The least score is {min_score:g}, and must be from {setups.LOWEST_SCORE} to 1.")
    setup = Setup(pb.Setup.Name(request.setup).removeprefix("SETUP_")) if request.setup else Setup.DEFAULT
    return Options(setup, request.top_words, request.max_pages, min_score)


def _photo(image: pb.Image) -> Pixels:
    if image.HasField("pixels"):
        if max(image.pixels.width, image.pixels.height) > setups.PHOTO_SIDE:
            raise InvalidInputError(f"Pixels may be at most {setups.PHOTO_SIDE} a side. Reduce them, or send the file.")
        return wire.unpack_pixels(image.pixels)
    if not image.HasField("file"):
        raise InvalidInputError("The photo is missing. Give a file's bytes or pixels: an item keeps only a preview.")
    with reading_upload(), decode_image(image.file) as reader:
        return reader.picture(max_side=setups.PHOTO_SIDE)
