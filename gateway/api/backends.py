"""The gateway's channels to the three inner services."""

import shlex
import time
from collections.abc import Iterable, Sequence
from contextlib import suppress

import grpc
from grpc_health.v1 import health_pb2, health_pb2_grpc

from gateway.api.matchers import Matchers
from gateway.api.settings import GatewaySettings
from skycaption.captioner.v1.captioner_pb2 import CaptionPicturesRequest, GetDeviceRequest
from skycaption.captioner.v1.captioner_pb2_grpc import CaptionerServiceStub
from skycaption.common.v1.encoding_pb2 import Description, Pixels
from skycaption.common.v1.things_pb2 import Detections
from skycaption.encoder.v1.encoder_pb2 import EncodeTextsRequest
from skycaption.encoder.v1.encoder_pb2_grpc import EncoderServiceStub
from skycaption.errors import DeadlineError, ModelError, UnreachableError
from skycaption.matcher.v1.matcher_pb2 import EncodedCaptions
from skycaption.rpc.channel import BETWEEN_SERVICES, open_channel
from skycaption.rpc.tls import Tls
from skycaption.runtime.home import private_socket
from skycaption.runtime.recent import Recent

# A district of blocks has about 1,300 windows, and each takes a few kilobytes.
_KEPT_DETECTIONS = 4096


class Backends:
    def __init__(self, settings: GatewaySettings) -> None:
        self._settings = settings
        self.fingerprint = settings.model_folder.fingerprint
        self._channels: list[grpc.Channel] = []

        def connect(role: str, address: str | None, *, name: str = "") -> grpc.Channel:
            channel = open_channel(
                address or private_socket(settings.archive, role),
                peer=f"the {role}{name}",
                remedy=f"Check that 'skycaption serve {role}' is running at the address that the gateway was given, "
                "and is not frozen.",
                token=settings.plain_token,
                tls=Tls.from_environment(),
                fingerprint=self.fingerprint,
                patience=BETWEEN_SERVICES,
            )
            self._channels.append(channel)
            return channel

        self.captioner = CaptionerServiceStub(connect("captioner", settings.captioner))
        self.encoder = EncoderServiceStub(connect("encoder", settings.encoder))
        shards = (settings.matcher or "").split() or [""]
        channels = [connect("matcher", shard, name=f" at {shard}" if len(shards) > 1 else "") for shard in shards]
        self.matchers = Matchers(channels, settings.max_calls)
        self.detections = Recent[Detections](_KEPT_DETECTIONS)
        """What the captioner saw last, by the windows' names."""

    @property
    def detector_fingerprint(self) -> str:
        return self._settings.detector_folder.fingerprint

    def describe(self, pictures: Sequence[Pixels], *, urgent: bool) -> Sequence[Description]:
        return self.captioner.CaptionPictures(CaptionPicturesRequest(pictures=pictures, urgent=urgent)).descriptions

    def device(self) -> str:
        with suppress(UnreachableError):
            return self.captioner.GetDevice(GetDeviceRequest()).kind
        return ""

    def encode(self, captions: Iterable[str]) -> EncodedCaptions:
        if not (texts := list(dict.fromkeys(captions))):
            return EncodedCaptions()
        return EncodedCaptions(texts=texts, encoded=self.encoder.EncodeTexts(EncodeTextsRequest(texts=texts)).encoded)

    def require_cells(self) -> None:
        if self._settings.model_folder.config.ground is None:
            archive = shlex.quote(str(self._settings.archive))
            raise ModelError(
                "This archive's model keeps no cells, so it cannot tell where things are. Bring the archive to "
                f"today's model, and then use the new one: skycaption index --from {archive} --archive NEW_FOLDER"
            )

    def wait_until_serving(self) -> None:
        """One shard is enough, or a gateway could not start to give partial results while another is down."""
        captioner, encoder, *shards = self._channels
        for needed in ([captioner], [encoder], shards):
            while not any(map(_is_serving, needed)):
                time.sleep(0.1)

    def close(self) -> None:
        self.matchers.close()
        for channel in self._channels:
            channel.close()


def _is_serving(channel: grpc.Channel) -> bool:
    with suppress(UnreachableError, DeadlineError):
        reply = health_pb2_grpc.HealthStub(channel).Check(health_pb2.HealthCheckRequest(), timeout=2)
        return bool(reply.status == health_pb2.HealthCheckResponse.SERVING)
    return False
