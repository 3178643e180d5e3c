"""One query from several parts: a sentence, examples, and things to avoid."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from skycaption.model.linalg import unit
from skycaption.values import Description, Feedback, Query, Role, Vector

# Stored vectors are rounded to 16 bits, so a picture scores a little under itself.
_SAME_PICTURE = 2e-4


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


def by_odds(sentence: Query | None, examples: Sequence[Query], beside_words: float) -> Query:
    """For scores that are log-odds: the examples' mean, or the sentence's plus `beside_words` of that.

    The first part gives the words. A match stays that with the sentence, or else with the examples.
    """
    if sentence and not examples:
        return judged_by(sentence, sentence)
    share = (beside_words if sentence else 1) / len(examples)
    vector, offset = np.float32(share) * _total(examples), share * sum(each.offset for each in examples)
    combined = replace(examples[0], vector=vector, offset=offset)
    if sentence:
        combined = replace(sentence, vector=_total([sentence, combined]), offset=sentence.offset + offset)
    shares = tuple(Feedback(Role.EXAMPLE, _by_look(each), share) for each in examples)
    return replace(judged_by(sentence or combined, combined), feedback=combined.feedback + shares)


def not_text(query: Query) -> Feedback:
    return Feedback(Role.NOT_TEXT, replace(query, calibration=None, feedback=()), 1.0)


def not_example(query: Query, picture: Description, weight: float) -> Feedback:
    """The picture itself, and any copy of it, is rejected outright."""
    own = float(_total([query]).astype(np.float64) @ picture.joined)
    return Feedback(Role.NOT_EXAMPLE, _by_look(query), weight, query.offset + own - _SAME_PICTURE * abs(own))


def _by_look(query: Query) -> Query:
    return Query(None, {}, query.vector, 0.0, offset=query.offset)


def _total(queries: Sequence[Query]) -> Vector:
    total: Vector = np.sum([query.vector for query in queries if query.vector is not None], axis=0)
    return total
