"""The three ways to rank."""

from enum import StrEnum


class Mode(StrEnum):
    """What a score is made of."""

    HYBRID = "hybrid"
    """Appearance and words together."""

    WMD = "wmd"
    """Word Mover's Distance between the query and the captions."""

    VISUAL = "visual"
    """Cosine between the backbone's vectors."""


class Shape(StrEnum):
    """How `find` cuts up what it finds."""

    OBJECTS = "objects"
    AREAS = "areas"
