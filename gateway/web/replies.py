"""What callers get. The names are those of the commands' JSON."""

from datetime import date
from typing import Any

from pydantic import BaseModel, ConfigDict

from skycaption.client.finders import Quality
from skycaption.client.results import records
from skycaption.client.results.things import Estimate
from skycaption.imagery.types import Window


class _Reply(BaseModel):
    model_config = ConfigDict(use_attribute_docstrings=True)


class _Item(_Reply):
    id: str
    source: str
    caption: str
    confidence: float | None
    """The chance that a generated caption names the right subject, if the model can tell."""

    unsure: bool
    namespace: str
    window: Window
    whole: bool
    footprint: dict[str, Any] | None
    """A GeoJSON geometry in WGS84."""

    approximate: bool
    time: str | None
    metadata: dict[str, str]
    captions: list[records.Caption]


class Item(_Item):
    """A whole small image, or one tile of a large one."""

    preview: str | None
    """A small JPEG in base64, if it was asked for."""


class Hit(_Item):
    """An item that matched, and why."""

    score: float
    """Higher is better. In hybrid mode, the words take `cosine - score` off it."""

    cosine: float | None
    """The score without its words. Only in visual mode is it a plain cosine."""

    wmd: float | None
    matched_by: records.MatchedBy
    flows: list[records.Flow]
    match: float | None
    """The chance, from 0 to 1, that it shows what was asked for. Null in wmd mode and for older models."""

    spots: list[records.Spot]
    """Where the query's sentence matched, best first."""

    moved_by: list[records.Move]
    """What each image, and each thing to avoid, added to the score."""


class Hits(_Reply):
    hits: list[Hit]
    next_page_token: str | None
    example_captions: list[records.Caption]
    """The best caption of each of the query's images."""

    without_place: int
    """Items that the filter left out as they have no footprint."""

    without_time: int
    missing_shards: list[int]
    notes: list[str]
    """What a person should be told, such as how the text was read."""


class Thing(_Reply):
    """One object, or one stretch of something extended. The point, `box` and `outline` are in the source's pixels."""

    id: str
    source: str
    x: float
    y: float
    box: Window
    match: float
    """The chance, from 0 to 1, that it is what was asked for."""

    footprint: dict[str, Any] | None
    """Its outline on the ground: a GeoJSON geometry in WGS84."""

    time: str | None
    longitude: float | None
    latitude: float | None
    square_metres: float | None
    approximate: bool
    outline: dict[str, Any] | None
    """An object of a first look has none."""

    namespace: str
    item: str
    """The id of the tile that the point lies in."""

    confirmed: bool = False
    """Whether a person marked it "yes"."""


class Searched(_Reply):
    """The ground of all the pages: each place once, within the filter's areas."""

    square_metres: float
    tiles: int
    days: list[str]


class Things(_Reply):
    """The things of some of the ground, best first. Each is in one page only, so add up the pages' counts."""

    things: list[Thing]
    count: int
    doubtful: int
    """How many more have a match of at least 0.2."""

    doubtful_things: list[Thing] = []
    """Those, if they were asked for."""

    next_page_token: str | None
    notes: list[str]
    """In the first page: what a person should be told, such as that the imagery is too coarse."""

    searched: Searched | None
    """In the first page."""

    ground: dict[str, Any] | None
    """In the first page, if it was asked for: the outline of what was searched."""

    estimate: Estimate | None = None
    """In the first page, once squares that were drawn for the finder from this ground are checked."""

    partial: list[str]
    """In the first page: sources that are only partly indexed."""

    done: float
    """The share of the work that is done, from 0 to 1."""

    looked_at: list[str] = []
    """The items that the detector saw for this page, in whole or in part. It outdates a first look there."""

    extended: bool
    """Whether the things are areas."""

    without_place: int
    without_time: int
    tile_sides: dict[str, int]
    """The longer side of each thing's `item`, in its source's pixels. It says how exact a thing's box is."""


class Square(_Reply):
    """A box of a source that was drawn at random. Squares count in the order of their numbers."""

    number: int
    source: str
    box: Window
    footprint: dict[str, Any] | None
    time: str | None
    namespace: str
    item: str
    things: list[Thing]
    """Those that were found in it. An area's footprint is cut to it."""

    beside: list[Thing]
    """Objects that reach into it, but belong to another square."""

    doubtful: list[Thing] = []
    """Those in it that fell short of being listed."""


class Sample(_Reply):
    finder: dict[str, Any]
    """The request's, or one of its words, with the draw. Keep it, or copy its `samples` to a later one."""

    squares: list[Square]
    """Those to check, in order: first any of earlier draws that are still unchecked."""


class Review(_Reply):
    """How the answers stand. The lists are of the filter's ground, and `yes` and `no` count those of all ground."""

    confirmed: list[Thing]
    """One for each "yes" on an object. A bare point has a nominal box until `/teach` outlines it."""

    rejected: list[Thing]
    """One for each "no" or "duplicate"."""

    answered: list[str]
    """The ids of the request's objects that `/find` would now leave out, or of its areas that hold a "yes"."""

    yes: int
    no: int
    estimate: Estimate | None
    """As in `/find`. It has no area until every "yes" is outlined."""

    unchecked_squares: int
    """Of those that were drawn from this ground."""

    unplaced: list[int]
    needs_teaching: bool
    """Whether the request's finder is of another model or release. One pass through `/teach` then saves much time."""

    text: str
    """The finder's words."""

    tile_sides: dict[str, int]


class Taught(_Reply):
    finder: dict[str, Any]
    """Saved as JSON, it is the file that `skycaption find --finder` takes."""

    quality: Quality
    questions: list[Thing]
    """The places whose answers would teach it most."""

    sample: list[Square] = []
    """The squares to check. Teach a "yes" for each true thing in one, and its box as "checked"."""

    unplaced: list[int]
    """The positions of the marks that lie in no tile, and were not used."""


class Items(_Reply):
    items: list[Item]


class Captions(_Reply):
    captions: list[records.Caption]


class Sources(_Reply):
    sources: list[records.Source]
    next_page_token: str | None


class Subject(_Reply):
    text: str
    items: int
    """In a large archive, estimated from a sample."""

    example: str
    """The id of an item that shows it."""


class Coverage(_Reply):
    """A box, in WGS84 degrees, around items that lie near each other."""

    west: float
    south: float
    east: float
    north: float
    items: int


class Day(_Reply):
    """The imagery of one day in UTC."""

    day: date
    items: int
    coverage: Coverage | None
    """The box around those that have a place."""


class Overview(_Reply):
    subjects: list[Subject]
    coverage: list[Coverage]
    first_time: str | None
    last_time: str | None
    days: list[Day]
    """In order."""


class Problem(_Reply):
    reason: str
    """Fixed, for programs: INVALID_INPUT, ACCESS, READ_ONLY, NOT_FOUND, BUSY and so on."""

    message: str
    """The cause and the remedy, for people."""


class Failure(_Reply):
    error: Problem
