"""The kinds of generated caption."""

from enum import StrEnum
from functools import cache, cached_property

from skycaption.common.v1 import archive_pb2 as pb

_PREFIX = "CAPTION_KIND_"


class CaptionKind(StrEnum):
    """archive.proto says what each is."""

    SUMMARY = "summary"
    SENTENCE = "sentence"
    COVER = "cover"
    THING = "thing"
    DETAIL = "detail"

    @staticmethod
    @cache
    def of(number: pb.CaptionKind.ValueType) -> "CaptionKind":
        return CaptionKind[pb.CaptionKind.Name(number).removeprefix(_PREFIX)]

    @cached_property
    def number(self) -> pb.CaptionKind.ValueType:
        return pb.CaptionKind.Value(_PREFIX + self.name)
