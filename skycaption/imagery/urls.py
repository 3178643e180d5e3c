"""URLs without their secrets."""

import re
from urllib.parse import unquote, urlsplit, urlunsplit

from skycaption.errors import InvalidInputError

_SECRET = re.compile(
    # S3, Google Cloud, Alibaba, CloudFront, Akamai and the usual home-made names.
    r"x-(amz|goog|oss|ms)-.*|.*(sig|token|key|secret|credential|auth|passw|expir|policy|hmac|session|accessid).*"
    r"|jwt|hdnts|hash|md5|code|pwd|exp"
    # The fields of an Azure shared access signature, which change each time that it is renewed.
    r"|s(v|s|rt|p|e|t|pr|r|i|ip|dd|es|cid|aoid|uoid|koid|ktid|kt|ke|ks|kv)",
    re.IGNORECASE,
)
# These hold such a word too, but say which object is meant.
_IDENTIFYING = frozenset(
    {"objectkey", "object_key", "quadkey", "keyword", "keywords", "design", "author", "assignment"}
)


def is_url(text: str) -> bool:
    return text[:8].lower().startswith(("http://", "https://"))


def public_url(url: str) -> str:
    """The URL without credentials, signature parameters or fragment. It stays the same when it is signed anew."""
    try:
        parts = urlsplit(url)
    except ValueError:
        raise InvalidInputError("A URL is malformed. Check its host name.") from None
    kept = [pair for pair in parts.query.split("&") if "=" in pair and not _is_secret(pair.partition("=")[0])]
    return urlunsplit((parts.scheme, parts.netloc.rpartition("@")[2].lower(), parts.path, "&".join(kept), ""))


def _is_secret(parameter: str) -> bool:
    name = unquote(parameter).lower()
    return name not in _IDENTIFYING and _SECRET.fullmatch(name) is not None
