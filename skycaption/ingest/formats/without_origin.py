"""Sources of release 0.2.0, which did not record what a STAC catalog said of them.

That went into their content hash, though, so a guess at it can be checked.
"""

from collections.abc import Iterator
from dataclasses import replace
from datetime import datetime
from itertools import islice, permutations
from pathlib import Path

from skycaption import imagery
from skycaption.imagery.types import Location

_USUAL_BAND_NAMES = (
    (),
    *permutations(("red", "green", "blue")),
    *permutations(("red", "green", "blue", "nir")),
    ("red", "green", "blue", "alpha"),
    ("Red", "Green", "Blue"),
    ("b1", "b2", "b3"),
    ("B04", "B03", "B02"),
)
_MOST_ITEMS_BESIDE = 8


def guesses(location: Location, time: datetime | None) -> Iterator[Location]:
    """What a catalog may have said of a source whose items have this time."""
    for band_names in _USUAL_BAND_NAMES:
        for said in {time, None}:
            yield replace(location, time=said, band_names=band_names)
    if time and not location.remote:
        for found in _in_items_beside(Path(location.address)):
            yield replace(location, time=time, band_names=found.band_names)


def dated_again(location: Location, time: datetime | None, notes: list[str]) -> Location:
    """For a source that no guess fits. It keeps its time unless the file has one of its own."""
    if time is None:
        return location
    with imagery.open_image(location) as reader:
        own = reader.time
    if own != time:
        outcome = "the file's own time replaces its earlier one" if own else "it keeps its earlier time"
        notes.append(f"{outcome}; if it came from a STAC catalog, index that again")
    return location if own else replace(location, time=time)


def _in_items_beside(image: Path) -> Iterator[Location]:
    from skycaption.imagery.stac.walking import item_images

    others = islice(image.parent.glob("*.json"), _MOST_ITEMS_BESIDE)
    for path in (image.with_suffix(".json"), *others):
        yield from item_images(str(path))
