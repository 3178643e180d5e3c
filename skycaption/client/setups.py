"""The ways to describe a photo, and the limits of `describe`. Light enough for `--help`."""

from enum import StrEnum

PHOTO_SIDE = 1024
"""A larger photo is reduced to this many pixels on its longer side before anything looks at it."""

MOST_PAGES = 50
MOST_TOP_WORDS = 1000
DEFAULT_MIN_SCORE = 0.9
LOWEST_SCORE = 0.05


class Setup(StrEnum):
    """Ours, and the seven of Birmingham and Muscat (2017).

    G is the objects' labels, P adds prepositions, R retrieves a sentence, and S asks for stock photos.
    """

    DEFAULT = "default"
    G = "G"
    GP = "GP"
    R = "R"
    GR = "GR"
    GRS = "GRS"
    GPR = "GPR"
    GPRS = "GPRS"

    @property
    def needs_pages(self) -> bool:
        return "R" in self.value
