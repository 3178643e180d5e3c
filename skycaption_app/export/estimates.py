"""An estimate, in words."""

from typing import TYPE_CHECKING

from skycaption_app.terminal import counted

if TYPE_CHECKING:
    from skycaption import Things


def estimate_text(things: "Things") -> str:
    """Empty if they have none."""
    from skycaption_app.export.things import extent

    if not (estimate := things.estimate):
        return ""
    squares, is_exact = counted(estimate.squares, "checked square"), not estimate.more_squares
    sentences = []
    if estimate.count is not None:
        count = f"{estimate.count:,}"
        count = count if is_exact else f"about {count}, from {estimate.low:,} to {estimate.high:,}"
        known = f", beside {things.known:,} already known" if things.known else ""
        sentences.append(f"The true count is {count}; the layer has {len(things):,}{known}.")
    if estimate.square_metres is not None:
        area, low, high = (
            extent(each or 0)
            for each in (estimate.square_metres, estimate.square_metres_low, estimate.square_metres_high)
        )
        area = area if is_exact else f"about {area}, from {low} to {high}"
        layer = f"; the layer has {extent(things.square_metres)}" if things.square_metres else ""
        sentences.append(f"The true area is {area}{layer}.")
    if is_exact:
        return " ".join([*sentences, f"That is from {squares}, which is all the ground."])
    more = f"About {estimate.more_squares:,} more would halve the interval."
    return " ".join([*sentences, f"That is with 95% confidence, from {squares}.", more])
