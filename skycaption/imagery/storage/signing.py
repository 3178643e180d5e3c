"""Tokens for the Planetary Computer's files. Each is fetched when it is needed, since it lasts under an hour."""

import json
import os
import re
from collections.abc import Sequence
from datetime import UTC, datetime, timedelta
from urllib.parse import urlsplit

from skycaption.errors import UnreadableImageError
from skycaption.imagery.storage import remote
from skycaption.imagery.storage.urls import is_url

_SERVICE = "https://planetarycomputer.microsoft.com/api/sas/v1/token"
_BLOB = re.compile(r"https://(?P<account>\w+)\.blob\.core\.windows\.net/(?P<container>[\w-]+)/[^?]*")
_SPARE = timedelta(minutes=15)

_tokens: dict[str, tuple[str, datetime]] = {}


def is_needed(url: str, sources: Sequence[str]) -> bool:
    """`sources` are the item's own address and links. The service hears of no storage but its own catalog's."""
    hosts = {urlsplit(source).hostname for source in sources if is_url(source)}
    return bool(_BLOB.fullmatch(url)) and ("PC_SDK_SAS_URL" in os.environ or urlsplit(_SERVICE).hostname in hosts)


def sign(url: str) -> str:
    if not (blob := _BLOB.fullmatch(url)):
        return url
    address = f"{os.environ.get('PC_SDK_SAS_URL', _SERVICE).rstrip('/')}/{blob['account']}/{blob['container']}"
    now = datetime.now(UTC)
    if address not in _tokens or _tokens[address][1] < now + _SPARE:
        key = os.environ.get("PC_SDK_SUBSCRIPTION_KEY")
        try:
            reply = json.loads(remote.download(address, headers={"Ocp-Apim-Subscription-Key": key} if key else {}))
            _tokens[address] = (str(reply["token"]), datetime.fromisoformat(reply["msft:expiry"]).astimezone(UTC))
        except UnreadableImageError as error:
            raise UnreadableImageError(f"the Planetary Computer gave no token for it: {error}") from None
        except (ValueError, KeyError, TypeError, AttributeError):
            raise UnreadableImageError("the Planetary Computer's answer holds no token for it") from None
    return f"{url}?{_tokens[address][0]}"
