"""Refuses what is malformed or past a limit, before any work is done for it."""

import json
import re
from collections.abc import Iterable, Mapping, Sequence, Sized

from google.protobuf.timestamp_pb2 import Timestamp

from skycaption import limits
from skycaption.common.v1 import archive_pb2 as pb
from skycaption.common.v1.search_pb2 import Filter
from skycaption.common.v1.things_pb2 import Found, Lesson, Look, Mark, Sample, Size
from skycaption.errors import InvalidInputError
from skycaption.text.tokeniser import tokenise

_HASH = re.compile(r"[0-9a-f]{64}")
_ITEM_ID = re.compile(r"[0-9a-f]{32}")
_FILTER_SOURCES = 200
_LEAST_SQUARE = 32


def count(values: Sized | int, limit: int, what: str) -> None:
    number = values if isinstance(values, int) else len(values)
    if number > limit:
        raise InvalidInputError(f"{number:,} {what} are over the limit of {limit:,}. Use fewer at once.")


def name(value: str, limit: int, what: str, *, required: bool = False) -> None:
    if required and not value:
        raise InvalidInputError(f"The {what} is empty. Give one.")
    if len(value.encode()) > limit:
        raise InvalidInputError(f"The {what} is longer than {limit:,} bytes. Shorten it.")
    if "\0" in value:
        raise InvalidInputError(f"The {what} has a NUL character. Take it out.")


def sentence(text: str, what: str) -> str:
    """The sentence's words alone, so that case, punctuation and spacing cannot matter further on."""
    if len(text) > limits.TEXT_CHARACTERS:
        raise InvalidInputError(f"The {what} is longer than {limits.TEXT_CHARACTERS:,} characters. Shorten it.")
    words = tokenise(text)
    if not words:
        raise InvalidInputError(f"The {what} has no words. Give a sentence such as 'boats in a harbour'.")
    if len(words) > limits.TEXT_WORDS:
        raise InvalidInputError(f"The {what} has more than {limits.TEXT_WORDS} words. Shorten it.")
    return " ".join(words)


def least_match(value: float) -> float:
    if not 0 <= value <= 1:
        raise InvalidInputError(f"The least match is {value:g}. Give a chance from 0 to 1, such as 0.7.")
    return value


def item_id(value: str) -> None:
    if not _ITEM_ID.fullmatch(value):
        raise InvalidInputError(f"{value[:80]!r} is not an item's id. Take the 32 hex digits from a hit.")


def source(reference: pb.SourceRef) -> None:
    name(reference.id, limits.ID_BYTES, "source's id", required=True)
    name(reference.namespace, limits.NAMESPACE_BYTES, "namespace")


def metadata(entries: Mapping[str, str]) -> None:
    count(entries, limits.METADATA_ENTRIES, "metadata entries")
    for key, value in entries.items():
        name(key, limits.METADATA_KEY_BYTES, "metadata key", required=True)
        name(value, limits.METADATA_VALUE_BYTES, f"value of {key!r}")


def annotations(labels: pb.Metadata, captions: pb.CaptionTexts) -> None:
    metadata(labels.entries)
    count(captions.texts, limits.CAPTIONS_PER_SOURCE, "captions of one source")
    for text in captions.texts:
        caption(text)


def caption(text: str) -> None:
    sentence(text, "caption")
    name(text, 4 * limits.TEXT_CHARACTERS, "caption")


def content(content_hash: str, tiles: Iterable[pb.Window]) -> None:
    if not _HASH.fullmatch(content_hash):
        raise InvalidInputError("The content hash is not 64 lower-case hex digits. Give the SHA-256 of the content.")
    windows(tiles)


def windows(given: Iterable[pb.Window]) -> None:
    if not all(window.width and window.height for window in given):
        raise InvalidInputError("A window has no width or no height. Give both.")


def look(given: Look) -> None:
    at = given.window
    windows([at])
    count(given.things, limits.THINGS_A_LOOK, "things of a look")
    for thing in given.things:
        item_id(thing.item_id)
    inside = (0 <= each.x - at.x <= at.width and 0 <= each.y - at.y <= at.height for each in given.things)
    if not (given.things and all(inside) and all(0 <= each.match <= 1 for each in given.things)):
        raise InvalidInputError("A look needs the things that lie in its window, as Find gave them.")


def marks(given: Sequence[Mark]) -> None:
    count(given, limits.MARKS, "marks")
    for mark in given:
        name(mark.source, limits.ID_BYTES, "mark's source")
        if not (abs(mark.x) + abs(mark.y) < 2**32 and abs(mark.longitude) <= 180 and abs(mark.latitude) <= 90):
            raise InvalidInputError(
                "A mark's place is out of range. Give pixels, or degrees in WGS84 with the longitude first."
            )
        if mark.HasField("x") != mark.HasField("y") or mark.HasField("longitude") != mark.HasField("latitude"):
            raise InvalidInputError("A mark has half a point. Give both x and y, or both longitude and latitude.")
        has_box = mark.HasField("width") or mark.HasField("height")
        if has_box and not (mark.HasField("x") and 0 < mark.width < 2**32 and 0 < mark.height < 2**32):
            raise InvalidInputError("A mark's box needs x and y, and a width and a height above zero. Give all four.")
        if mark.checked and (mark.yes or not (has_box or mark.footprint or mark.outline)):
            raise InvalidInputError("A checked mark is a box or a polygon, and is not a 'yes'. Mark each thing apart.")
        if mark.duplicate and (mark.yes or mark.checked):
            raise InvalidInputError("A duplicate is neither a 'yes' nor checked. Give the thing itself its own 'yes'.")
        if mark.footprint or mark.outline or mark.traced:
            from skycaption.layers.areas import check_footprint, check_outline

            for check, text in (
                (check_footprint, mark.footprint),
                (check_outline, mark.outline),
                (check_outline, mark.traced),
            ):
                if text:
                    check(_geometry(text))


def size(given: Size) -> None:
    pairs = ((given.metres, given.most_metres), (given.pixels, given.most_pixels))
    if not all(usual == most == 0 or 1e-3 < usual <= most < 1e7 for usual, most in pairs):
        raise InvalidInputError("What the finder learnt is damaged. Teach it again, which needs no new marks.")


def lessons(given: Sequence[Lesson]) -> None:
    count(given, limits.LESSONS, "marked pictures")
    windows(each.window for each in given)
    windows(each.view for each in given if each.HasField("view"))
    marks([mark for each in given for mark in each.marks])
    for each in given:
        name(each.source, limits.ID_BYTES, "mark's source")
        name(each.content_hash, 64, "content hash")
        name(each.source_hash, 64, "source's hash")
        if not 0 <= each.pixel_metres < 1e7:
            raise InvalidInputError("The size of a marked picture's pixels is out of range. Give it in metres, or 0.")
        at = each.window
        if not all(0 <= mark.x - at.x <= at.width and 0 <= mark.y - at.y <= at.height for mark in each.marks):
            raise InvalidInputError("A mark lies outside its picture's window. Give its point in the source's pixels.")


def samples(given: Sequence[Sample]) -> None:
    count(sum(len(each.squares) for each in given), limits.MARKS, "sampled squares")
    left: dict[tuple[str, bool], int] = {}
    for each in given:
        among = left.get((each.ground, each.extended), each.among)
        left[each.ground, each.extended] = among - len(each.squares)
        windows(square.window for square in each.squares)
        amounts = (each.expected, *(square.expected for square in each.squares))
        if not (
            0 < len(each.squares) <= each.among == among
            and each.side >= _LEAST_SQUARE
            and all(1e-12 < square.chance <= 1 for square in each.squares)
            and all(0 <= value < 1e18 for amount in amounts for value in (amount.count, amount.square_metres))
        ):
            raise InvalidInputError("The finder's sample is damaged. Copy the finder again.")


def found(given: Iterable[Found]) -> None:
    for each in given:
        columns = (each.x, each.y, each.match, each.square_metres, each.longitude, each.latitude)
        if len({len(column) for column in (*columns, each.footprints or each.x)}) > 1:
            raise InvalidInputError("The columns of what was found differ in length. Give each thing a value in each.")
        if not all(0 <= match <= 1 for match in each.match) or not all(
            0 <= value < 1e18 for column in (each.x, each.y, each.square_metres) for value in column
        ):
            raise InvalidInputError("A thing's place, match or area is out of range. Give them as 'Find' did.")


def publication(wanted: pb.Publication) -> None:
    source(wanted.source)
    content(wanted.version.content_hash, wanted.windows)
    name(wanted.version.stamp, limits.VERSION_BYTES, "stamp")
    name(wanted.version.settings, limits.VERSION_BYTES, "record of tiling settings")
    annotations(wanted.metadata, wanted.captions)


def place(where: pb.Place) -> None:
    timestamp(where.time)
    if where.footprint:
        from skycaption.layers.areas import check_footprint

        check_footprint(_geometry(where.footprint))


def search_filter(wanted: Filter) -> None:
    """Checks it, and rewrites its areas as plain valid geometries."""
    metadata(wanted.metadata)
    name(wanted.namespace, limits.NAMESPACE_BYTES, "namespace")
    count(wanted.sources, _FILTER_SOURCES, "sources in a filter")
    for each in wanted.sources:
        name(each, limits.ID_BYTES, "source's id", required=True)
    since, before = timestamp(wanted.since), timestamp(wanted.before)
    if wanted.HasField("since") and wanted.HasField("before") and since >= before:
        raise InvalidInputError("The time range ends before it starts. Swap its ends.")
    count(wanted.areas, limits.AREAS, "areas")
    if wanted.areas:
        from pydantic_core import to_json

        from skycaption.layers.areas import check_area

        wanted.areas[:] = [to_json(check_area(_geometry(area))).decode() for area in wanted.areas]


def timestamp(time: Timestamp) -> int:
    try:
        return time.ToMicroseconds()
    except ValueError:
        raise InvalidInputError("A time is not within the years 1 to 9999. Give it in seconds since 1970.") from None


def _geometry(text: str) -> dict[str, object]:
    try:
        geometry = json.loads(text)
    except (ValueError, RecursionError):
        geometry = None
    if not isinstance(geometry, dict):
        raise InvalidInputError("An area or footprint is not GeoJSON. Give a geometry object, as text.")
    return geometry
