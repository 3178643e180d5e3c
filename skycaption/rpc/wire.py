"""The models' values to and from their protobuf messages."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from skycaption.captions import CaptionKind
from skycaption.common.v1 import archive_pb2, encoding_pb2, search_pb2, things_pb2
from skycaption.errors import InvalidInputError
from skycaption.values import (
    CELL_WIDTH,
    Bag,
    Calibration,
    Cells,
    Description,
    Emphasis,
    Feedback,
    GeneratedCaption,
    Pixels,
    Query,
    Role,
    ThingQuery,
    Vector,
    WordVectors,
)

_FLOAT = np.dtype("<f4")


def pack_vector(vector: Vector | Sequence[Vector] | Sequence[float]) -> bytes:
    return np.asarray(vector, dtype=_FLOAT).tobytes()


def unpack_vector(data: bytes) -> Vector:
    return np.frombuffer(data, dtype=_FLOAT).astype(np.float32)


def unpack_vectors(rows: Sequence[bytes]) -> NDArray[np.float32]:
    """Of one length, as the rows of a matrix."""
    return np.frombuffer(b"".join(rows), dtype=_FLOAT).reshape(len(rows), len(rows[0]) // _FLOAT.itemsize)


def pack_pixels(pixels: Pixels) -> encoding_pb2.Pixels:
    return encoding_pb2.Pixels(width=pixels.shape[1], height=pixels.shape[0], rgb=pixels.tobytes())


def unpack_pixels(message: encoding_pb2.Pixels) -> Pixels:
    rgb = message.rgb
    if not rgb or len(rgb) != 3 * message.width * message.height:
        raise InvalidInputError(
            f"{len(rgb)} bytes are not a picture of {message.width} x {message.height} px. Send three bytes a pixel."
        )
    return np.frombuffer(rgb, dtype=np.uint8).reshape(message.height, message.width, 3)


def pack_description(description: Description) -> encoding_pb2.Description:
    message = encoding_pb2.Description(vector=pack_vector(description.vector), traits=pack_vector(description.traits))
    for each in description.captions:
        message.captions.add(
            text=each.text, confidence=each.confidence, kind=each.kind.number, weight=each.weight, where=each.where
        )
    if cells := description.cells:
        message.cells.CopyFrom(pack_cells(cells))
    return message


def pack_cells(cells: Cells) -> encoding_pb2.Cells:
    return encoding_pb2.Cells(side=len(cells.codes), codes=cells.codes.tobytes(), keys=cells.keys)


def unpack_cells(message: encoding_pb2.Cells) -> Cells:
    codes = np.frombuffer(message.codes, np.int8).reshape(message.side, message.side, CELL_WIDTH)
    return Cells(codes, tuple(message.keys))


def unpack_caption(message: archive_pb2.Caption) -> GeneratedCaption:
    confidence = message.confidence if message.HasField("confidence") else None
    return GeneratedCaption(message.text, confidence, CaptionKind.of(message.kind), message.weight, message.where)


def unpack_description(message: encoding_pb2.Description) -> Description:
    captions = tuple(map(unpack_caption, message.captions))
    cells = unpack_cells(message.cells) if message.cells.side else None
    return Description(captions, unpack_vector(message.vector), unpack_vector(message.traits), cells)


def pack_bags(bags: Sequence[Bag], vectors: WordVectors) -> encoding_pb2.EncodedText:
    words = list(dict.fromkeys(word for bag in bags for word in bag.words))
    positions = {word: position for position, word in enumerate(words)}
    return encoding_pb2.EncodedText(
        words=words,
        vectors=pack_vector([vectors[word] for word in words]),
        bags=[
            encoding_pb2.Bag(words=[positions[word] for word in bag.words], weights=bag.weights.tolist())
            for bag in bags
        ],
    )


def unpack_bags(message: encoding_pb2.EncodedText) -> tuple[list[Bag], dict[str, Vector]]:
    words = list(message.words)
    table = unpack_vector(message.vectors).reshape(len(words), -1) if words else ()
    bags = [Bag(tuple(words[position] for position in bag.words), np.array(bag.weights)) for bag in message.bags]
    return bags, dict(zip(words, table, strict=True))


def pack_query(query: Query) -> encoding_pb2.EncodedQuery:
    calibration = None
    if given := query.calibration:
        calibration = encoding_pb2.Calibration(
            judge=pack_query(given.judge) if given.judge else None,
            spot_odds=given.spot_odds,
            spot_slope=given.spot_slope,
            foreign=given.foreign,
            leeway=given.leeway,
        )
    return encoding_pb2.EncodedQuery(
        text=pack_bags([query.bag] if query.bag else [], query.word_vectors),
        vector=b"" if query.vector is None else pack_vector(query.vector),
        wmd_weight=query.wmd_weight,
        with_details=query.with_details,
        cell_vector=b"" if query.cell_vector is None else pack_vector(query.cell_vector),
        offset=query.offset,
        emphasis=query.emphasis.factor,
        unrelated=query.emphasis.unrelated,
        calibration=calibration,
        feedback=[
            encoding_pb2.Feedback(
                role=search_pb2.Role.ValueType(each.role),
                query=pack_query(each.query),
                weight=each.weight,
                same_from=each.same_from,
            )
            for each in query.feedback
        ],
    )


def unpack_query(message: encoding_pb2.EncodedQuery) -> Query:
    bags, vectors = unpack_bags(message.text)
    calibration = None
    if message.HasField("calibration"):
        given = message.calibration
        judge = unpack_query(given.judge) if given.HasField("judge") else None
        calibration = Calibration(given.spot_odds, given.spot_slope, given.foreign, judge, given.leeway)
    return Query(
        bags[0] if bags else None,
        vectors,
        unpack_vector(message.vector) if message.vector else None,
        message.wmd_weight,
        message.with_details,
        unpack_vector(message.cell_vector) if message.cell_vector else None,
        message.offset,
        Emphasis(message.emphasis or 1.0, message.unrelated),
        calibration,
        tuple(
            Feedback(Role(each.role), unpack_query(each.query), each.weight, each.same_from)
            for each in message.feedback
        ),
    )


_THING_QUERY_NUMBERS = ("least_tile_score", "cell_weight", "tile_weight", "bias", "extended")


def pack_thing_query(query: ThingQuery) -> things_pb2.EncodedThingQuery:
    numbers = {name: getattr(query, name) for name in _THING_QUERY_NUMBERS}
    wanted, rivals = map(pack_vector, (query.wanted, query.rivals))
    return things_pb2.EncodedThingQuery(tile=pack_query(query.tile), wanted=wanted, rivals=rivals, **numbers)


def unpack_thing_query(message: things_pb2.EncodedThingQuery) -> ThingQuery:
    wanted, rivals = (unpack_vector(rows).reshape(-1, CELL_WIDTH + 1) for rows in (message.wanted, message.rivals))
    numbers = {name: getattr(message, name) for name in _THING_QUERY_NUMBERS}
    return ThingQuery(unpack_query(message.tile), wanted=wanted, rivals=rivals, **numbers)
