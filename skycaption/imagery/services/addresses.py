"""What a map service's address says, and the address without its keys."""

import re
from urllib.parse import parse_qsl, quote, unquote, urlencode, urlsplit, urlunsplit

from skycaption.imagery.storage.urls import public_url, seal

ARCGIS = re.compile(r"(?P<root>.*/(?P<kind>Map|Image)Server)(?:/(?P<layer>\d+))?/?", re.IGNORECASE)
"""Of a path."""

# The parameters that make one request of a service, and do not say which service is meant.
_REQUEST = re.compile(
    r"service|request|version|acceptversions|layers?|styles?|format|[cs]rs|bbox|width|height|time|transparent"
    r"|exceptions|tilematrix(set)?|tile(row|col)|f"
)
_BEFORE_KEY = re.compile(r"(api|access|auth)?[_-]?(key|token)", re.IGNORECASE)
_UUID = re.compile(r"[\da-f]{8}(-[\da-f]{4}){3}-[\da-f]{12}", re.IGNORECASE)
_LEAST_KEY_CHARACTERS = 20
_SEALED = re.compile(r"/~[\da-f]{20}(/|\?|$)")


def parameters(url: str) -> dict[str, str]:
    """By their names in lower case."""
    return {name.lower(): value for name, value in parse_qsl(urlsplit(url).query)}


def with_braces(url: str) -> str:
    """A browser or a GIS may have escaped those of a template."""
    return re.sub(r"\$?(?:\{|%7B)([\w:,-]+)(?:\}|%7D)", r"{\1}", url, flags=re.IGNORECASE)


def is_template(url: str) -> bool:
    return bool(re.search(r"\{(x|q|quadkey|tilecol)\}", with_braces(url), re.IGNORECASE))


def named_protocol(url: str) -> str:
    """WMS or WMTS if its parameters or its path say so, and else empty."""
    said = f"{parameters(url).get('service', '')} {urlsplit(url).path}"
    found = re.search(r"(?<![a-z])wmt?s", said, re.IGNORECASE)
    return found[0].upper() if found else ""


def asks_for_picture(url: str) -> bool:
    """Whether it is one whole request, such as a WMS's GetMap."""
    return "bbox" in parameters(url) and parameters(url).get("request", "getmap").lower() == "getmap"


def endpoint(url: str) -> str:
    """The address with only those parameters that every request needs, such as a key."""
    parts = urlsplit(url)
    kept = [pair for pair in parts.query.split("&") if pair and not _is_of_request(pair)]
    return urlunsplit(parts._replace(query="&".join(kept), fragment=""))


def with_query(url: str, **more: object) -> str:
    """The braces of a template stay as they are."""
    return f"{url}{'&' if '?' in url else '?'}{urlencode(more, safe='{},:/', quote_via=quote)}" if more else url


def with_credentials(url: str, given: str) -> str:
    """An address that a service named, with the login and parameters that the user gave, if it has the same host."""
    theirs, ours = urlsplit(url), urlsplit(endpoint(given))
    if theirs.netloc.lower() != ours.netloc.rpartition("@")[2].lower():
        return url
    known = parameters(url)
    added = [pair for pair in ours.query.split("&") if pair.partition("=")[0].lower() not in known]
    query = "&".join(filter(None, (theirs.query, *added)))
    return urlunsplit(theirs._replace(scheme=ours.scheme, netloc=ours.netloc, query=query))


def without_keys(url: str) -> str:
    """Safe to store. What may be a key in the path becomes a keyed hash, as it may also say which layer is meant."""
    parts = urlsplit(public_url(url))
    steps = parts.path.split("/")
    path = [
        seal(step) if step[:1] not in "~{" and (_looks_random(step) or _BEFORE_KEY.fullmatch(before)) else step
        for before, step in zip(["", *steps], steps, strict=False)
    ]
    pairs = (pair for pair in parts.query.split("&") if _is_of_request(pair) or not _is_random_value(pair))
    return urlunsplit(parts._replace(path="/".join(path), query="&".join(pairs)))


def is_sealed(url: str) -> bool:
    return bool(_SEALED.search(url))


def service_name(url: str) -> str:
    """The names of a service's sources start with this, as those of a folder's files do."""
    if is_template(url):
        return without_keys(with_braces(url)).rstrip("/")
    parts = urlsplit(endpoint(url))
    path = found["root"] if (found := ARCGIS.fullmatch(parts.path)) else parts.path
    return without_keys(urlunsplit(parts._replace(path=path))).rstrip("/")


def _is_of_request(pair: str) -> bool:
    return bool(_REQUEST.fullmatch(pair.partition("=")[0].lower()))


def _is_random_value(pair: str) -> bool:
    return _looks_random(unquote(pair.partition("=")[2]))


def _looks_random(text: str) -> bool:
    runs = (run for run in re.findall(r"[A-Za-z\d]+", text) if len(run) >= _LEAST_KEY_CHARACTERS)
    return bool(_UUID.search(text)) or any(len(re.findall(r"\d+", run)) >= 3 for run in runs)
