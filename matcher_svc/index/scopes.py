"""Applies a filter to the index's own columns, which gives an index of what passes."""

from dataclasses import replace

import numpy as np

from matcher_svc.index.records import Scope, Untested
from matcher_svc.index.spatial.outlines import edges_of
from matcher_svc.index.spatial.places import NO_TIME, touching
from matcher_svc.index.state import State


def narrowed(state: State, scope: Scope) -> tuple[State, Untested]:
    """The new state shares every array with the old but its marks of which rows are alive."""
    areas, segments = list(map(edges_of, scope.areas)), []
    without_place = without_time = 0
    for segment in state.segments:
        places, passing = segment.places, segment.items.alive
        if scope.sources is not None:
            passing = passing & np.isin(segment.items.sources, scope.sources)
        if is_timed := scope.since is not None or scope.before is not None:
            undated = places.times == NO_TIME
            if scope.since is not None:
                passing = passing & (undated | (places.times >= scope.since))
            if scope.before is not None:
                passing = passing & (undated | (places.times < scope.before))
        if areas:
            without_place += int(np.count_nonzero(passing & ~places.placed))
        for edges in areas:
            passing = passing & touching(places, edges)
        if is_timed:
            without_time += int(np.count_nonzero(passing & undated))
            passing = passing & ~undated
        if passing.any():
            segments.append(segment.keeping(passing))
    return replace(state, segments=tuple(segments)), Untested(without_place, without_time)
