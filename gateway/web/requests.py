"""What callers send. The names are those of `Client.search`, and the gateway checks the values."""

import base64
import json
import re
from datetime import UTC, datetime
from typing import Annotated, Any, Literal, Self, TypeAlias

import fastapi
from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, field_validator, model_validator

from skycaption import limits
from skycaption.client import dates, queries
from skycaption.client.client import Client
from skycaption.client.results import things
from skycaption.client.results.records import Hits
from skycaption.common.v1 import things_pb2
from skycaption.errors import InvalidInputError
from skycaption.imagery.types import Window
from skycaption.layers import marks
from skycaption.modes import Mode, Shape

MAX_DOWNLOAD_HITS = 100_000

FileFormat: TypeAlias = Literal["geojson", "gpkg", "csv", "xlsx"]


def example(value: str) -> Any:
    """For a parameter. The reference fills its field with this."""
    return fastapi.Query(openapi_examples={"example": {"value": value}})


def _not_a_year(value: object) -> object:
    """Pydantic would take 2024 for so many seconds into 1970."""
    if re.fullmatch(r"\d{1,8}(\.\d*)?", str(value).strip()):
        raise ValueError("Write a day or a time, such as 2024-01-01, or give a year as 'when'")
    return value


Time: TypeAlias = Annotated[datetime | None, BeforeValidator(_not_a_year)]


class _Strict(BaseModel):
    """A misspelt field would otherwise change the answer without a word."""

    model_config = ConfigDict(extra="forbid", use_attribute_docstrings=True)


class Image(_Strict):
    """A picture, in one of two forms."""

    file: str | None = None
    """A JPEG, PNG or WebP file in base64."""

    id: str | None = None
    """An item of the archive."""

    @model_validator(mode="after")
    def _has_one_form(self) -> Self:
        if bool(self.file) == bool(self.id):
            raise ValueError("Give either 'file' or 'id'")
        return self

    def example(self) -> bytes | queries.ItemId:
        if self.id:
            return queries.ItemId(self.id)
        try:
            return base64.b64decode("".join((self.file or "").split()), validate=True)
        except ValueError:
            raise InvalidInputError("An image's 'file' is not base64. Send the file's bytes, not its name.") from None


class Filter(_Strict):
    """Conditions that an item must all meet."""

    metadata: dict[str, str] = {}
    sources: list[str] = []
    """The source is one of these ids, or lies in one as in a folder."""

    namespace: str = ""
    areas: list[dict[str, Any]] = []
    """The footprint touches each of these GeoJSON polygons, in WGS84."""

    since: Time = None
    """Taken at or after this time. With no zone, it is in UTC."""

    before: Time = None
    when: str = ""
    """In place of those two: a year, month or day, or a span that takes in both its ends, such as `2021..2022-06`."""

    @field_validator("since", "before")
    @classmethod
    def _in_utc(cls, time: datetime | None) -> datetime | None:
        try:
            return time.astimezone(UTC) if time and time.tzinfo else time
        except OverflowError:
            raise ValueError("In UTC it is not within the years 1 to 9999") from None

    def narrowed(self) -> queries.Filter:
        given = dict(self)
        if when := given.pop("when"):
            if self.since or self.before:
                raise InvalidInputError("Give 'when', or 'since' and 'before', not both.")
            if not (period := dates.span(when)):
                raise InvalidInputError(f"{when!r} is not a date. Write it as 2024-05-31, or a span as 2021..2022.")
            given |= {"since": period.since, "before": period.before}
        return queries.Filter(**given)


class Query(_Strict):
    text: str = ""
    images: list[Image] = Field(default=[], max_length=limits.EXAMPLES)
    not_texts: list[str] = Field(default=[], max_length=limits.EXAMPLES)
    not_images: list[Image] = Field(default=[], max_length=limits.EXAMPLES)
    mode: Mode | None = None
    """The model's own if not given."""

    filter: Filter = Filter()
    min_score: float | None = None
    keep_overlaps: bool = False
    """Also return tiles that overlap a better hit in the same source."""

    def run(self, caller: Client, k: int, page_token: str | None, *, allow_partial: bool = False) -> Hits:
        return caller.search(
            self.text,
            images=[image.example() for image in self.images],
            not_texts=self.not_texts,
            not_images=[image.example() for image in self.not_images],
            k=k,
            mode=self.mode,
            filter=self.filter.narrowed(),
            min_score=self.min_score,
            keep_overlaps=self.keep_overlaps,
            page_token=page_token,
            allow_partial=allow_partial,
        )


class Search(Query):
    """A search. It needs a text or an image."""

    model_config = ConfigDict(json_schema_extra={"examples": [{"text": "boats in a harbour", "k": 3}]})

    k: int = limits.DEFAULT_HITS
    """How many hits, up to 1,000."""

    page_token: str | None = None
    """From the last reply to this same search."""

    allow_partial: bool = False
    """Answer from the other shards if one is down."""


class Find(_Strict):
    """What to find. It needs a text or a finder."""

    model_config = ConfigDict(json_schema_extra={"examples": [{"text": "swimming pool"}]})

    text: str = ""
    finder: dict[str, Any] | None = None
    """As `/teach` gave it, or as its file holds it."""

    filter: Filter = Filter()
    min_match: float = limits.DEFAULT_MATCH
    shape: Shape | None = None
    """As the words suggest if not given."""

    quick: bool = False
    """A first look, from the index alone, in seconds."""

    size: str | None = None
    """How long such a thing is, as "4m" or "30px", where its words and marks do not tell."""

    all_dates: bool = False
    """Each date's things. Else each place is taken from its latest imagery."""

    with_ground: bool = False
    """Give the outline of the searched ground, for `/zones`."""

    with_doubtful: bool = False
    """List the doubtful things too, apart from the others."""

    page_token: str | None = None
    """From the last reply to this same request."""


class Mark(_Strict):
    """A point in a source's pixels, or else a GeoJSON point or polygon in WGS84.

    `width` and `height` give a point its box. "checked" says that every such thing in a box or polygon has a "yes".
    "duplicate" says that what is listed there is a second view of a thing with its own "yes".
    """

    answer: Literal["yes", "no", "checked", "duplicate"]
    source: str = ""
    x: float | None = None
    y: float | None = None
    width: float | None = None
    height: float | None = None
    geometry: dict[str, Any] | None = None
    outline: dict[str, Any] | None = None
    """A found thing's own, which is then kept. Give it with a "yes", and for an area with a "no" too."""

    def given(self) -> marks.Mark:
        yes, checked, duplicate = (self.answer == each for each in ("yes", "checked", "duplicate"))
        place = self.source, self.x, self.y, self.geometry, self.width, self.height
        return marks.Mark(yes, *place, checked, duplicate, self.outline and _within_limit(self.outline))


def _within_limit(outline: dict[str, Any]) -> dict[str, Any]:
    import shapely

    from skycaption.layers.answers import simplified
    from skycaption.layers.areas import MAX_FOOTPRINT_VERTICES

    shape = shapely.from_geojson(json.dumps(outline), on_invalid="ignore")
    if shapely.get_num_coordinates(shape) <= MAX_FOOTPRINT_VERTICES or not shape.geom_type.endswith("Polygon"):
        return outline
    return dict(json.loads(shapely.to_geojson(simplified(max(shapely.get_parts(shape), key=shapely.area)))))


class Thing(BaseModel):
    """As `/find` gave it. Its other fields may stay."""

    model_config = ConfigDict(allow_inf_nan=False)

    id: str
    source: str
    item: str
    x: float
    y: float
    box: Window
    match: float = Field(ge=0, le=1)
    namespace: str = ""
    outline: dict[str, Any] | None = None
    footprint: dict[str, Any] | None = None
    time: datetime | None = None
    longitude: float | None = None
    latitude: float | None = None
    square_metres: float | None = None
    approximate: bool = False
    confirmed: bool = False

    def message(self, *, extended: bool = False) -> things_pb2.Thing:
        try:
            message = things.Thing(**dict(self)).message()
        except (ValueError, OverflowError):
            raise InvalidInputError("A thing's box or time is out of range. Give it as /find did.") from None
        message.extended = extended
        return message


class Teach(_Strict):
    """Marks, and the finder to add them to, if any."""

    model_config = ConfigDict(
        json_schema_extra={"examples": [{"marks": [{"answer": "yes", "source": "example.png", "x": 10, "y": 10}]}]}
    )

    text: str = ""
    marks: list[Mark] = Field(default=[], max_length=limits.MARKS)
    finder: dict[str, Any] | None = None
    filter: Filter = Filter()
    questions: int = limits.DEFAULT_QUESTIONS
    """How many places to ask about, up to 100."""

    sample: int = 0
    """In place of questions: how many squares to draw for checking, up to 100. It takes as long as all of `/find`."""


class Review(_Strict):
    """Words or a finder, and the marks that it has not been taught yet."""

    model_config = ConfigDict(json_schema_extra={"examples": [{"text": "swimming pool", "marks": []}]})

    text: str = ""
    finder: dict[str, Any] | None = None
    marks: list[Mark] = Field(default=[], max_length=limits.MARKS)
    filter: Filter = Filter()
    things: list[Thing] = []
    """Some that were found before those marks were made."""


class Sample(Review):
    """The same, with the `things` that `/find` gave in all its pages, the doubtful ones too."""

    model_config = ConfigDict(json_schema_extra={"examples": [{"text": "swimming pool", "squares": 2}]})

    squares: int = Field(default=20, ge=1, le=limits.SQUARES)
    extended: bool = False
    """Whether the things are areas."""


class Download(Query):
    """A search whose first `k` hits go into a file."""

    model_config = ConfigDict(json_schema_extra={"examples": [{"text": "boats in a harbour", "k": 50}]})

    k: int = Field(ge=1, le=MAX_DOWNLOAD_HITS)
    format: FileFormat = "geojson"


class Layer(_Strict):
    """What a layer is of, the column that its style shows, and the settings that it should record."""

    query: str = Field(max_length=limits.TEXT_CHARACTERS)
    coloured_by: Literal["match", "kind"]
    settings: dict[Literal["min_match", "finder", "before", "after"], str | float] = {}


class Shown(_Strict):
    """Hits, things or changes as the page has them, to be written with whatever fields they have."""

    hits: list[dict[str, Any]] = Field(max_length=MAX_DOWNLOAD_HITS)
    format: FileFormat | Literal["html"]
    """A report is for things and changes, and needs a `layer`."""

    layer: Layer | None = None

    @field_validator("hits")
    @classmethod
    def _fit_a_table(cls, hits: list[dict[str, Any]]) -> list[dict[str, Any]]:
        from shapely.errors import ShapelyError
        from shapely.geometry import shape

        if any(hit.keys() != hits[0].keys() for hit in hits):
            raise ValueError("They do not all have the same fields")
        try:
            for footprint in filter(None, (hit.get("footprint") for hit in hits)):
                shape(footprint)
        except (ShapelyError, AttributeError, LookupError, TypeError, ValueError):
            raise ValueError("A footprint is not a GeoJSON geometry") from None
        return hits
