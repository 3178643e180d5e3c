"""URLs without their secrets."""

import hmac
import os
import re
from urllib.parse import unquote, urlsplit, urlunsplit

from skycaption.errors import InvalidInputError

# The fields of an Azure shared access signature, which change each time that it is renewed.
_AZURE = "s(v|s|rt|p|e|t|pr|r|i|ip|dd|es|cid|aoid|uoid|koid|ktid|kt|ke|ks|kv)"
_SUSPECT = re.compile(
    # S3, Google Cloud, Alibaba, CloudFront, Akamai and the usual home-made names.
    r"x-(amz|goog|oss|ms)-.*|.*(sig|token|key|secret|credential|auth|passw|expir|policy|hmac|session|accessid).*"
    rf"|jwt|hdnts|hash|md5|code|pwd|exp|{_AZURE}"
)
# These hold such a word too, but say which object is meant.
_IDENTIFYING = frozenset(
    {"objectkey", "object_key", "quadkey", "keyword", "keywords", "design", "author", "assignment"}
)
_DATED = "signature|expires|policy|key-pair-id|keyname|(aws|oss)accesskeyid|googleaccessid|(x-amz-)?security-token"
_SCHEMES = (
    # The parameters by which a scheme is known, and all that it signs with.
    ({"x-amz-signature"}, "x-amz-.*"),
    ({"x-goog-signature"}, "x-goog-.*"),
    ({"x-oss-signature"}, "x-oss-.*"),
    ({"signature", "expires"}, _DATED),
    ({"signature", "key-pair-id"}, _DATED),
    ({"sig", "sv"}, f"sig|{_AZURE}"),
    ({"sig", "se"}, f"sig|{_AZURE}"),
    ({"sig"}, "sig|expires"),
    ({"hdnts"}, "hdnts"),
    ({"__token__"}, "__token__"),
    ({"access_token"}, "access_token"),
)
_CREDENTIAL = re.compile(
    r".*(sig|token|secret|credential|auth|passw|policy|hmac|session|accessid|(api|access|subscription).?key).*"
    r"|x-.*|jwt|pwd|"
)
_SEALED = re.compile(r"(?P<name>[^=]*=|)~(?P<key>[0-9a-f]{4})(?P<hash>[0-9a-f]{16})")


def is_url(text: str) -> bool:
    return text[:8].lower().startswith(("http://", "https://"))


def in_store(text: str) -> bool:
    """Whether it names an object or a prefix in Amazon's, Google's or Azure's object store, or in one like them."""
    return text.startswith(("s3://", "gs://", "az://"))


def public_url(url: str) -> str:
    """The URL without credentials, fragment or any parameter that could be a secret. It is safe to show."""
    try:
        parts = urlsplit(url)
    except ValueError:
        raise InvalidInputError("A URL is malformed. Check its host name.") from None
    kept = [pair for pair in parts.query.split("&") if _is_plain(pair)]
    return urlunsplit((parts.scheme, parts.netloc.rpartition("@")[2].lower(), parts.path, "&".join(kept), ""))


def doubtful_parameters(url: str) -> list[str]:
    """What `public_url` leaves out and no known scheme signs with. Each may be a secret, or say which file is meant."""
    pairs = [pair for pair in urlsplit(url).query.split("&") if pair and not _is_plain(pair)]
    names = set(map(_name, pairs))
    signing = [fields for marks, fields in _SCHEMES if marks <= names]
    return sorted(pair for pair in pairs if not any(re.fullmatch(fields, _name(pair)) for fields in signing))


def sealed_url(url: str) -> str:
    """The public URL, with a keyed hash of each doubtful value. It tells URLs apart, and is safe to store."""
    public = public_url(url)
    sealed = sorted(pair if _SEALED.fullmatch(pair) else _seal(public, pair) for pair in doubtful_parameters(url))
    return f"{public}{'&' if '?' in public else '?'}{'&'.join(sealed)}" if sealed else public


def may_be_renewed(first: str, second: str) -> bool:
    """Whether two sealed forms of one public URL differ only in what is likely a credential, or in who sealed them."""
    ours, theirs = _selectors(first), _selectors(second)
    return len(ours) == len(theirs) and all(
        one["name"] == other["name"] and (one["key"] != other["key"] or one["hash"] == other["hash"])
        for one, other in zip(ours, theirs, strict=True)
    )


def _selectors(sealed: str) -> list[re.Match[str]]:
    pairs = doubtful_parameters(sealed)
    # In a URL that expires, even a `hash` or a `key` is likely to change with the date.
    if any(_name(pair).startswith("exp") for pair in pairs):
        return []
    return [found for pair in pairs if (found := _SEALED.fullmatch(pair)) and not _CREDENTIAL.fullmatch(_name(pair))]


def seal(secret: str) -> str:
    """A keyed hash, which is safe to store."""
    from skycaption.runtime.home import url_key

    key = url_key()
    # The first digits tell which key it was, as hashes under two keys say nothing of each other.
    return "~" + (hmac.digest(key, b"", "sha256")[:2] + hmac.digest(key, os.fsencode(secret), "sha256")[:8]).hex()


def _seal(public: str, pair: str) -> str:
    return (f"{pair.partition('=')[0]}=" if _name(pair) else "") + seal(f"{public} {pair}")


def _name(pair: str) -> str:
    """Empty for a bare word, or one that only ends in base64's padding, as that may be the secret itself."""
    name, _, value = pair.partition("=")
    return unquote(name).lower() if value.strip("=") else ""


def _is_plain(pair: str) -> bool:
    name = unquote(pair.partition("=")[0]).lower()
    return "=" in pair and (name in _IDENTIFYING or not _SUSPECT.fullmatch(name))
