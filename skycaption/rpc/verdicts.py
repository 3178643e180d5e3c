"""When a hit is merely the least distant. A matcher says so of its hits, and the gateway of merged shards'."""

from collections.abc import Iterable

from skycaption.common.v1 import search_pb2 as pb

LOW_MATCH = 0.5
"""Under this, a hit or a spot is more likely wrong than right."""


def mark_weak(hits: Iterable[pb.Hit]) -> None:
    """Those with a low match become `nothing close`, and generated words no longer explain them."""
    for hit in hits:
        if hit.HasField("match") and hit.match < LOW_MATCH:
            hit.matched_by = pb.MATCHED_BY_NOTHING_CLOSE
            if not hit.caption.supplied:
                hit.ClearField("flows")
