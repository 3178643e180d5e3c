"""Tokens for the Planetary Computer's files. Each is fetched when it is needed, since it lasts under an hour."""

import json
import os
import re
import threading
from collections.abc import Sequence
from datetime import UTC, datetime, timedelta
from typing import NamedTuple
from urllib.parse import urlsplit

from skycaption.errors import UnreadableImageError
from skycaption.imagery.storage import remote
from skycaption.imagery.storage.urls import is_url

_SERVICE = "https://planetarycomputer.microsoft.com/api/sas/v1/token"
_BLOB = re.compile(r"https://(?P<account>\w+)\.blob\.core\.windows\.net/(?P<container>[\w-]+)/[^?]*")
_SPARE = timedelta(minutes=15)
_REST = timedelta(seconds=30)
_NEVER = datetime.min.replace(tzinfo=UTC)


class _Token(NamedTuple):
    text: str
    expiry: datetime
    renewed_at: datetime
    failure: str = ""
    """Why it could not be renewed."""


_tokens: dict[str, _Token] = {}
_lock = threading.Lock()


def is_needed(url: str, sources: Sequence[str]) -> bool:
    """`sources` are the item's own address and links. The service hears of no storage but its own catalog's."""
    hosts = {urlsplit(source).hostname for source in sources if is_url(source)}
    return bool(_BLOB.fullmatch(url)) and ("PC_SDK_SAS_URL" in os.environ or urlsplit(_SERVICE).hostname in hosts)


def sign(url: str) -> str:
    if not (blob := _BLOB.fullmatch(url)):
        return url
    address = f"{os.environ.get('PC_SDK_SAS_URL', _SERVICE).rstrip('/')}/{blob['account']}/{blob['container']}"
    with _lock:
        held, now = _tokens.get(address, _Token("", _NEVER, _NEVER)), datetime.now(UTC)
        if held.renewed_at <= now:
            held = _tokens[address] = _renewed(address, held, now)
    if held.failure and held.expiry <= now:
        raise UnreadableImageError(held.failure)
    return f"{url}?{held.text}"


def _renewed(address: str, held: _Token, now: datetime) -> _Token:
    """While the held one is good, nothing waits for a busy service."""
    key = os.environ.get("PC_SDK_SUBSCRIPTION_KEY")
    headers, retries = (
        {"Ocp-Apim-Subscription-Key": key} if key else {},
        remote.QUICK if held.expiry > now + _REST else remote.PATIENT,
    )
    try:
        reply = json.loads(remote.download(address, headers=headers, retries=retries))
        expiry = datetime.fromisoformat(reply["msft:expiry"]).astimezone(UTC)
        return _Token(str(reply["token"]), expiry, expiry - _SPARE)
    except UnreadableImageError as error:
        failure = f"the Planetary Computer gave no token for it: {error}"
    except (ValueError, KeyError, TypeError, AttributeError):
        failure = "the Planetary Computer's answer holds no token for it"
    return held._replace(renewed_at=datetime.now(UTC) + _REST, failure=failure)
