"""Which kind of map service an address is, and its layers."""

from contextlib import suppress
from urllib.parse import urlsplit
from xml.etree.ElementTree import ParseError

from skycaption.errors import UnreadableImageError
from skycaption.imagery.services import arcgis, capabilities, wms, wmts, xyz
from skycaption.imagery.services.addresses import ARCGIS, endpoint, is_template, named_protocol, with_query
from skycaption.imagery.services.fetching import fetch_document
from skycaption.imagery.services.layers import Layer

MALFORMED = (ParseError, ArithmeticError, AttributeError, LookupError, TypeError, ValueError, RecursionError)
"""What a description of another shape than the standard's raises when it is read."""


def layers_at(url: str) -> list[Layer] | None:
    """None if no service answers there."""
    if is_template(url):
        return xyz.layers(url)
    if path := ARCGIS.fullmatch(urlsplit(url).path):
        return arcgis.layers(url, path)
    if not (document := _capabilities(url)):
        return None
    root = capabilities.parse(document)
    return wmts.layers(root, url) if root.tag == "Capabilities" else wms.layers(root, url)


def _capabilities(url: str) -> bytes | None:
    base, protocol = endpoint(url), named_protocol(url)
    if urlsplit(url).path.lower().endswith(".xml"):
        document = fetch_document(base)
        return document if capabilities.ROOT.search(document) else None
    for name in [protocol] if protocol else ["WMS", "WMTS"]:
        # What an address that names neither says against one of them is no news.
        with suppress(*() if protocol else (UnreadableImageError,)):
            document = fetch_document(with_query(base, SERVICE=name, REQUEST="GetCapabilities"))
            if capabilities.ROOT.search(document):
                return document
    return None
