"""Says when imagery is too coarse for what was asked. docs/finding.md has the table of sizes."""

from skycaption.matcher.v1.matcher_pb2 import TooCoarse

LEAST_SHARE_OF_TILE = 1 / 14
"""A thing shorter than this is under a cell, and is seldom found."""

LEAST_PIXELS = 8


def widest_tile(metres: float) -> float:
    """The side of the largest tile in which a thing of this length is found."""
    return metres / LEAST_SHARE_OF_TILE


def too_coarse_note(coarse: TooCoarse, metres: float) -> str:
    count = min(coarse.items, coarse.of)
    which = "The imagery is" if count == coarse.of else f"{count:,} of the {coarse.of:,} tiles are"
    start = f"{which} too coarse for this, which is about {metres:g} m long"
    if metres < LEAST_PIXELS * coarse.pixel_metres:
        return (
            f"{start}: pixels are {coarse.pixel_metres:.2g} m or more, and it needs {metres / LEAST_PIXELS:.2g} m or "
            "finer. What is found there is unlikely to be right."
        )
    return (
        f"{start}: tiles are {coarse.tile_metres:,.0f} m or more, so many will be missed. "
        f"Index it again with --tile {widest_tile(metres) / 2.5:.0f}m."
    )
