"""One query from several parts: a sentence, examples, and things to avoid."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from skycaption.model.linalg import unit
from skycaption.values import Query, Vector


def judged_by(judge: Query, query: Query) -> Query:
    """The query, whose hits get the match that the judge gives them."""
    calibration = judge.calibration
    if calibration is None:
        return query
    return replace(query, calibration=replace(calibration, judge=calibration.judge or replace(judge, calibration=None)))


def by_direction(wanted: Sequence[Query], avoided: Sequence[tuple[float, Query]]) -> Query:
    """For scores that are cosines: the parts' mean direction, moved away from each weighted one to avoid."""
    vector = unit(_total(wanted)) - sum(weight * unit(_total([each])) for weight, each in avoided)
    return replace(wanted[0], vector=unit(vector))


def by_odds(sentence: Query | None, examples: Sequence[Query], avoided: Sequence[tuple[float, Query]]) -> Query:
    """For scores that are log-odds: the sentence's, plus the examples' mean, less each weighted one to avoid.

    The first part gives the words. A match stays that with the sentence, or else with the examples.
    """
    wanted = sentence or examples[0]
    if examples:
        offset = float(np.mean([each.offset for each in examples]))
        mean: Vector = _total(examples) / np.float32(len(examples))
        wanted = replace(examples[0], vector=mean, offset=offset)
    combined = wanted
    if sentence and examples:
        combined = replace(sentence, vector=_total([sentence, wanted]), offset=sentence.offset + wanted.offset)
    if avoided:
        against = np.sum([weight * _total([each]) for weight, each in avoided], axis=0)
        combined = replace(combined, vector=_total([combined]) - against)
    return judged_by(sentence or wanted, combined)


def _total(queries: Sequence[Query]) -> Vector:
    total: Vector = np.sum([query.vector for query in queries if query.vector is not None], axis=0)
    return total
