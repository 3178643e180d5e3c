"""The providers that this server's settings allow, by name."""

from functools import partial

from gateway.api.settings import GatewaySettings
from gateway.describe.fetching import Site
from gateway.describe.providers.base import Provider
from gateway.describe.providers.commons import Commons
from gateway.describe.providers.local import Local
from gateway.describe.providers.saved import SavedPages
from gateway.describe.providers.vectors import VectorCache, cache_folder
from gateway.describe.providers.vision import Vision
from skycaption.errors import InvalidInputError

_NEEDS = {
    "local": "SKYCAPTION_PAGES to a folder of saved pages",
    "commons": "SKYCAPTION_CONTACT to an email address or URL, which Wikimedia asks of every client",
    "vision": "SKYCAPTION_VISION_KEY to a Cloud Vision API key",
}


class Providers:
    def __init__(self, settings: GatewaySettings) -> None:
        site = partial(Site, contact=settings.contact)
        self._allowed: dict[str, Provider] = {}
        if settings.pages:
            cache = VectorCache(cache_folder(settings.cache_dir), settings.model_folder.config.backbone)
            self._allowed["local"] = Local(SavedPages(settings.pages, cache))
        if settings.contact:
            self._allowed["commons"] = Commons(site(str(settings.commons_url)))
        if settings.vision_key:
            self._allowed["vision"] = Vision(site(str(settings.vision_url)), settings.vision_key)

    def named(self, name: str) -> Provider:
        if name not in _NEEDS:
            raise InvalidInputError(f"{name[:80]!r} is not a provider. Use local, commons or vision.")
        if name not in self._allowed:
            raise InvalidInputError(f"The provider '{name}' is not set up. Where the gateway runs, set {_NEEDS[name]}.")
        return self._allowed[name]
