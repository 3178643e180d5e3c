"""The four services by name."""

from enum import StrEnum
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from skycaption.rpc.server import Service


class Role(StrEnum):
    CAPTIONER = "captioner"
    ENCODER = "encoder"
    MATCHER = "matcher"
    GATEWAY = "gateway"

    def build(self, **given: Any) -> "Service":
        """The service, with its own settings from the environment and `given`. It imports no other service."""
        match self:
            case Role.CAPTIONER:
                from captioner_svc import entry as captioner
                from captioner_svc.settings import CaptionerSettings

                return captioner.build(CaptionerSettings.load(**given))
            case Role.ENCODER:
                from encoder_svc import entry as encoder
                from skycaption.runtime.settings import Settings

                return encoder.build(Settings.load(**given))
            case Role.MATCHER:
                from matcher_svc import entry as matcher
                from matcher_svc.settings import MatcherSettings

                return matcher.build(MatcherSettings.load(**given))
            case Role.GATEWAY:
                from gateway.api import entry as gateway
                from gateway.api.settings import GatewaySettings

                return gateway.build(GatewaySettings.load(**given))


INNER = (Role.CAPTIONER, Role.ENCODER, Role.MATCHER)
