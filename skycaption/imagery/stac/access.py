"""Which of an asset's addresses can be read."""

import os
import re
from contextlib import suppress
from http import HTTPStatus
from urllib.parse import urlsplit

from skycaption.errors import UnreadableImageError
from skycaption.imagery.stac.assets import Asset
from skycaption.imagery.stac.documents import resolve
from skycaption.imagery.storage import files, remote
from skycaption.imagery.storage.urls import in_store, is_url
from skycaption.imagery.types import Location

_BILLED = (
    "it is in a requester-pays bucket, so Amazon bills you for each request, and roughly $0.09 for each GB that leaves "
    "the bucket's region; to accept that, set AWS_REQUEST_PAYER=requester, with credentials of your own"
)
_PAGE = re.compile(rb"[^\0]*<(!doctype )?html", re.IGNORECASE)


class Access:
    """Each host is asked once whether it wants a login."""

    def __init__(self) -> None:
        self._wants_login: dict[str, bool] = {}

    def location(self, asset: Asset, base: str) -> Location:
        """Of its own address and its alternates: a file that is here, else an open URL, else a store."""
        addresses, failures = [], []
        for href in asset.hrefs:
            try:
                addresses.append(resolve(href, base))
            except UnreadableImageError as error:
                failures.append(error)
        if not addresses:
            raise failures[0]
        best, *others = sorted(addresses, key=lambda each: _trouble(each, base))
        if is_url(best) and (stored := next(filter(in_store, others), None)) and self._is_closed(best):
            best = stored
        if best.startswith("s3://") and asset.is_billed and not os.environ.get("AWS_REQUEST_PAYER"):
            raise UnreadableImageError(_BILLED)
        return Location.of(best)

    def _is_closed(self, url: str) -> bool:
        host = urlsplit(url).netloc
        if host not in self._wants_login:
            # Any other failure says nothing of the host's other files.
            with suppress(UnreadableImageError):
                self._wants_login[host] = _wants_login(url)
        return self._wants_login.get(host, False)


def _wants_login(url: str) -> bool:
    """Some hosts refuse, and others lead to a page to sign in on."""
    try:
        return bool(_PAGE.match(remote.probe(url).head))
    except remote.RefusedError as error:
        if error.status in (HTTPStatus.UNAUTHORIZED, HTTPStatus.FORBIDDEN):
            return True
        raise


def _trouble(address: str, base: str) -> int:
    if in_store(address):
        return 0 if in_store(base) else 2
    return 1 if is_url(address) else 3 * files.is_absent(address)
