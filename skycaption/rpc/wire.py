"""The models' values to and from their protobuf messages."""

from collections.abc import Sequence

import numpy as np

from skycaption.common.v1 import archive_pb2, encoding_pb2
from skycaption.errors import InvalidInputError
from skycaption.values import Bag, Description, GeneratedCaption, Pixels, Query, Vector, WordVectors

_FLOAT = np.dtype("<f4")


def pack_vector(vector: Vector | Sequence[Vector] | Sequence[float]) -> bytes:
    return np.asarray(vector, dtype=_FLOAT).tobytes()


def unpack_vector(data: bytes) -> Vector:
    return np.frombuffer(data, dtype=_FLOAT).astype(np.float32)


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
    captions = [
        archive_pb2.Caption(text=each.text, confidence=each.confidence, detail=each.detail)
        for each in description.captions
    ]
    vector, traits = pack_vector(description.vector), pack_vector(description.traits)
    return encoding_pb2.Description(captions=captions, vector=vector, traits=traits)


def unpack_description(message: encoding_pb2.Description) -> Description:
    captions = tuple(
        GeneratedCaption(each.text, each.confidence if each.HasField("confidence") else None, each.detail)
        for each in message.captions
    )
    return Description(captions, unpack_vector(message.vector), unpack_vector(message.traits))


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
    return encoding_pb2.EncodedQuery(
        text=pack_bags([query.bag] if query.bag else [], query.word_vectors),
        vector=b"" if query.vector is None else pack_vector(query.vector),
        wmd_weight=query.wmd_weight,
        with_details=query.with_details,
    )


def unpack_query(message: encoding_pb2.EncodedQuery) -> Query:
    bags, vectors = unpack_bags(message.text)
    vector = unpack_vector(message.vector) if message.vector else None
    return Query(bags[0] if bags else None, vectors, vector, message.wmd_weight, message.with_details)
