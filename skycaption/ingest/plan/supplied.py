"""Matches the names in a captions file to the images being indexed."""

import os
import unicodedata
from collections import defaultdict
from collections.abc import Mapping, Sequence
from pathlib import PurePosixPath

from skycaption.common.v1 import archive_pb2 as archive
from skycaption.errors import InvalidInputError
from skycaption.imagery.storage.formats import IMAGE_SUFFIXES
from skycaption.imagery.storage.urls import is_url, public_url, sealed_url
from skycaption.ingest.report import Account
from skycaption.rpc import checks


def checked_captions(
    captions: Mapping[str, Sequence[str]], names: Sequence[str], account: Account
) -> dict[str, list[str]]:
    """Each image's captions, if all of them are within the limits."""
    supplied, unmatched = match_captions(captions, names)
    if unmatched:
        others = f", nor are {len(unmatched) - 1:,} more" if unmatched[1:] else ""
        account.note(unmatched[0], [f"it has captions, but is not among these images{others}"])
    for name, texts in supplied.items():
        try:
            checks.annotations(archive.Metadata(), archive.CaptionTexts(texts=texts))
        except InvalidInputError as error:
            raise InvalidInputError(f"In the captions of {name}: {error}") from None
    return supplied


def match_captions(
    captions: Mapping[str, Sequence[str]], names: Sequence[str]
) -> tuple[dict[str, list[str]], list[str]]:
    """Each image's captions, and the names that match no image.

    A name is a whole path or its last parts. Letter case and the extension count only where they tell images apart.
    """
    by_stem: dict[str, list[str]] = defaultdict(list)
    for name in names:
        by_stem[_loose(_public(name))[-1]].append(name)
    urls = set(filter(is_url, names))
    matched: dict[str, dict[str, None]] = defaultdict(dict)
    unmatched = []
    for typed, texts in captions.items():
        written = sealed_url(typed) if is_url(typed) else typed
        if image := written if written in urls else _match(written, by_stem):
            matched[image] |= dict.fromkeys(texts)
        else:
            unmatched.append(written)
    if unmatched and not matched:
        raise InvalidInputError(
            f"No name in the captions, such as {unmatched[0]!r}, is one of the images. Index their folder."
        )
    return {image: list(texts) for image, texts in matched.items()}, unmatched


def _match(written: str, by_stem: Mapping[str, list[str]]) -> str | None:
    path = os.path.realpath(written) if os.path.isabs(written) else written  # noqa: PTH117
    for parts in (_exact, _any_case, _loose):
        ending = parts(path)
        found = [name for name in by_stem.get(_loose(path)[-1], ()) if parts(_public(name))[-len(ending) :] == ending]
        if len(found) > 1:
            raise InvalidInputError(
                f"{written!r} in the captions could be {found[0]} or {found[1]}. Add its folder to the name."
            )
        if found:
            return found[0]
    return None


def _public(name: str) -> str:
    return public_url(name) if is_url(name) else name


def _exact(name: str) -> tuple[str, ...]:
    return PurePosixPath(unicodedata.normalize("NFC", name).replace("\\", "/")).parts or ("",)


def _any_case(name: str) -> tuple[str, ...]:
    return _exact(name.casefold())


def _loose(name: str) -> tuple[str, ...]:
    *folders, file = _any_case(name)
    path = PurePosixPath(file)
    return (*folders, path.stem if path.suffix in IMAGE_SUFFIXES else file)
