"""How captions are kept in the catalog, and which bags they give the index."""

import base64
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from matcher_svc.catalog.formats.repeated_captions import with_kinds
from skycaption.captions import CaptionKind
from skycaption.common.v1 import archive_pb2 as pb
from skycaption.text.bags import mixture
from skycaption.values import Bag, GeneratedCaption

StoredCaption: TypeAlias = dict[str, Any]
"""`text`, `words` and `weights`. A generated one adds `kind`, `weight`, and perhaps `confidence` and `where`."""


class GeneratedBags(NamedTuple):
    """An item's distance is the mean over `averaged`. A query that asks for details may take one of those instead."""

    averaged: tuple[Bag, ...]
    details: tuple[Bag, ...]


def store_supplied(text: str, bag: Bag) -> StoredCaption:
    return {"text": text, "words": list(bag.words), "weights": bag.weights.tolist()}


def store_generated(caption: GeneratedCaption, bag: Bag) -> StoredCaption:
    stored = store_supplied(caption.text, bag) | {"kind": caption.kind.value, "weight": caption.weight}
    if caption.confidence is not None:
        stored["confidence"] = caption.confidence
    if caption.where:
        stored["where"] = base64.b64encode(caption.where).decode()
    return stored


def read_generated(stored: list[StoredCaption]) -> list[StoredCaption]:
    return stored if "kind" in stored[0] else with_kinds(stored)


def shows(caption: StoredCaption, cell: int) -> bool:
    """Whether the caption was said of the cell at that flat position."""
    bits = np.unpackbits(np.frombuffer(base64.b64decode(caption.get("where", "")), np.uint8))
    return bool(bits[cell : cell + 1].any())


def bag_of(caption: StoredCaption) -> Bag:
    return Bag(tuple(caption["words"]), np.array(caption["weights"]))


def are_parts(generated: Sequence[StoredCaption]) -> bool:
    """Captions with a summary each tell a part of the picture. Without one, they are rival accounts of all of it."""
    return any(caption["kind"] == CaptionKind.SUMMARY for caption in generated)


def bags_of(generated: Sequence[StoredCaption], bag: Callable[[StoredCaption], Bag] = bag_of) -> GeneratedBags:
    if are_parts(generated):
        return GeneratedBags((mixture(list(map(bag, generated)), [each["weight"] for each in generated]),), ())
    rivals = [each for each in generated if each["kind"] != CaptionKind.DETAIL]
    return GeneratedBags(
        tuple(bag(each) for each in rivals for _ in range(round(each["weight"]))),
        tuple(bag(each) for each in generated if each["kind"] == CaptionKind.DETAIL),
    )


def caption_message(caption: StoredCaption) -> pb.Caption:
    if "kind" not in caption:
        return pb.Caption(text=caption["text"], supplied=True)
    kind = CaptionKind(caption["kind"]).number
    return pb.Caption(text=caption["text"], confidence=caption.get("confidence"), kind=kind, weight=caption["weight"])
