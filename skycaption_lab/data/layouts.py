"""The layouts that captions come in. An error's message starts with its place, such as "line 7: "."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any, TypeAlias

from skycaption.errors import InvalidInputError
from skycaption.layers.tables import field_name, is_json, json_values
from skycaption.text.tokeniser import tokenise
from skycaption_lab.data.tables import CAPTION_NAME, IMAGE_NAMES, table_entries

_Fields: TypeAlias = list[tuple[str, Any]]

SPLITS = {
    **dict.fromkeys(("train", "training", "restval"), "train"),
    **dict.fromkeys(("val", "valid", "validation", "dev"), "val"),
    **dict.fromkeys(("test", "testing"), "test"),
}


@dataclass(frozen=True, slots=True)
class Row:
    """One line or entry. An image may have several."""

    image: str
    place: str
    captions: list[str]
    split: str | None
    category: str | None
    group: str | None
    labels: list[str]


def read_rows(text: str, group_by: str | None) -> Iterator[Row]:
    for place, fields in _json_entries(text) if is_json(text) else table_entries(text):
        yield _row(place, [(field_name(name), value) for name, value in fields], group_by)


def _json_entries(text: str) -> Iterator[tuple[str, _Fields]]:
    for place, value in json_values(text):
        named = {field_name(name): inner for name, inner in value.items()} if isinstance(value, dict) else {}
        if isinstance(named.get("images"), list):
            yield from _catalogue(named)
        elif isinstance(value, list):
            yield from _objects(value, "entry")
        else:
            yield place, _fields(place, value)


def _fields(place: str, value: Any) -> _Fields:
    if not isinstance(value, dict):
        raise InvalidInputError(f'{place}: expected an object, such as {{"image": "a.jpg", "caption": "a pond"}}.')
    return [(field_name(name), inner) for name, inner in value.items()]


def _objects(values: Iterable[Any], noun: str) -> Iterator[tuple[str, _Fields]]:
    for number, value in enumerate(values, start=1):
        yield f"{noun} {number}", _fields(f"{noun} {number}", value)


def _catalogue(document: dict[str, Any]) -> Iterator[tuple[str, _Fields]]:
    """Karpathy's layout has the sentences within each image. COCO's has them apart, as annotations."""
    images = list(_objects(document["images"], "image"))
    ids = {str(dict(fields).get("id")) for _, fields in images}
    captions: dict[str, _Fields] = defaultdict(list)
    annotations = document.get("annotations")
    for place, fields in _objects(annotations if isinstance(annotations, list) else (), "annotation"):
        image_id = str(dict(fields).get("imageid"))
        if image_id not in ids:
            raise InvalidInputError(
                f"{place}: no image has the id {image_id}. Add the image, or remove the annotation."
            )
        captions[image_id] += [field for field in fields if CAPTION_NAME.fullmatch(field[0])]
    for place, fields in images:
        named = dict(fields)
        if named.get("filepath") and named.get("filename"):
            fields.append(("image", f"{named['filepath']}/{named['filename']}"))
        yield place, fields + captions[str(named.get("id"))]


def _row(place: str, fields: _Fields, group_by: str | None) -> Row:
    named = dict(fields)

    def first(*names: str) -> str | None:
        values = (named.get(name) for name in names)
        return next((text for value in values if isinstance(value, str | int) and (text := str(value).strip())), None)

    image = first(*IMAGE_NAMES)
    if not image:
        raise InvalidInputError(f"{place}: no image is named. Give the file's name as 'image', or remove the row.")
    split = first("split")
    if split and field_name(split) not in SPLITS:
        raise InvalidInputError(f"{place}: the split is {split!r}. Use train, val or test.")
    group = first(field_name(group_by)) if group_by else None
    if group_by and not group:
        raise InvalidInputError(f"{place}: there is no '{group_by}' to group by. Give every row one.")
    captions = [text for name, value in fields if CAPTION_NAME.fullmatch(name) for text in _texts(place, value)]
    labels = named.get("labels") or []
    labels = labels if isinstance(labels, list) else re.split(r"[;,|]", str(labels))
    return Row(
        image=image,
        place=place,
        captions=[" ".join(text.split()) for text in captions if tokenise(text)],
        split=SPLITS[field_name(split)] if split else None,
        category=first("class", "category"),
        group=group,
        labels=[name for label in labels if (name := str(label).strip().casefold())],
    )


def _texts(place: str, value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, list):
        for inner in value:
            yield from _texts(place, inner)
    elif isinstance(value, dict):
        named = dict(_fields(place, value))
        yield from _texts(place, next((named[name] for name in ("raw", "caption", "text") if name in named), 0))
    elif value is not None:
        raise InvalidInputError(f"{place}: a caption is not text. Give a sentence in quotes, or a list of them.")
