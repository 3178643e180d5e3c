"""The kinds of generated caption."""

from enum import StrEnum
from typing import Self

from skycaption.common.v1 import archive_pb2 as pb

_PREFIX = "CAPTION_KIND_"


class CaptionKind(StrEnum):
    """archive.proto says what each is."""

    SUMMARY = "summary"
    SENTENCE = "sentence"
    COVER = "cover"
    THING = "thing"
    DETAIL = "detail"

    @classmethod
    def of(cls, number: pb.CaptionKind.ValueType) -> Self:
        return cls[pb.CaptionKind.Name(number).removeprefix(_PREFIX)]

    @property
    def number(self) -> pb.CaptionKind.ValueType:
        return pb.CaptionKind.Value(_PREFIX + self.name)
