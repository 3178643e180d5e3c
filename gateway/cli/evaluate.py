"""`skycaption evaluate`."""

from skycaption.errors import SkycaptionError


def evaluate() -> None:
    """Measure search and captions on a captioned data set."""
    raise SkycaptionError("Evaluation is not built yet.")
