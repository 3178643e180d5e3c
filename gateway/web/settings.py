"""The web server's settings."""

import re

from pydantic import field_validator

from skycaption.runtime.settings import Settings

_TILE_URL = re.compile(r"(https?://[\w.:\[\]-]+)/\S*", re.ASCII)
_OPENSTREETMAP = "https://tile.openstreetmap.org/{z}/{x}/{y}.png"


class WebSettings(Settings):
    http_hosts: str = ""
    """The names that the server goes by, besides localhost and its IP addresses."""

    base_map: str = _OPENSTREETMAP
    base_map_credit: str = ""

    @field_validator("base_map")
    @classmethod
    def _is_tile_url(cls, url: str) -> str:
        if not (_TILE_URL.fullmatch(url) and all(part in url for part in ("{z}", "{x}", "{y}"))):
            raise ValueError("give the URL of one host's tiles, such as https://tiles.example.org/{z}/{x}/{y}.png")
        return url

    @property
    def hosts(self) -> list[str]:
        return [re.sub(r":\d+$", "", name) for name in self.http_hosts.replace(",", " ").split()]

    @property
    def base_map_origin(self) -> str:
        return _TILE_URL.sub(r"\1", self.base_map)

    @property
    def credit(self) -> str:
        return self.base_map_credit or ("© OpenStreetMap contributors" if self.base_map == _OPENSTREETMAP else "")
