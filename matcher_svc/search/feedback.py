"""Ranks with examples and things to avoid, and says how much each of them moved a hit.

What is avoided only ever lowers a score, so the ranking without it is a ceiling. That is read until no later item can
make the list, which keeps the search exact.
"""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from matcher_svc.index import Index, Match
from matcher_svc.index.records import Result
from skycaption.model.linalg import sigmoid
from skycaption.values import Feedback, Query, Role

_LEAST_AT_ONCE = 64
_MOST_AT_ONCE = 20_000


def ranked(
    index: Index,
    query: Query,
    k: int,
    *,
    only: NDArray[np.int64] | None = None,
    after: tuple[float, bytes] | None = None,
    min_score: float | None = None,
) -> Result:
    """As `Index.search`, by the score less its penalties."""
    if all(each.role is Role.EXAMPLE for each in query.feedback):
        return index.search(query, k, only=only, after=after, min_score=min_score)
    best: list[Match] = []
    position, size, solves, revision = None, max(2 * k, _LEAST_AT_ONCE), 0, index.revision
    while True:
        page = index.search(query, size, only=only, after=position, min_score=min_score)
        solves += page.exact_solves
        for match, penalty in zip(page.matches, _penalties(index, query, page.matches).sum(1).tolist(), strict=True):
            score = match.score - penalty
            is_after = after is None or (-score, match.id) > (-after[0], after[1])
            if is_after and score > -math.inf and (min_score is None or score >= min_score):
                best.append(
                    replace(match, score=score, cosine=None if match.cosine is None else match.cosine - penalty)
                )
        best = sorted(best, key=lambda match: (-match.score, match.id))[:k]
        if len(page.matches) < size or (len(best) == k and best[-1].score > page.matches[-1].score):
            return Result(revision, best, solves)
        position, size = (page.matches[-1].score, page.matches[-1].id), max(size, min(4 * size, _MOST_AT_ONCE))


def moves(index: Index, query: Query, keys: Sequence[int]) -> NDArray[np.float64]:
    """For each item and each part of the feedback, what that part added to the item's score."""
    if not (query.feedback and keys):
        return np.zeros((len(keys), 0))
    plain = {match.key: match for match in index.search(query, len(keys), only=np.array(keys)).matches}
    matches = [plain.get(key, Match(key, b"", math.nan, None, None)) for key in keys]
    added = -_penalties(index, query, matches)
    for column, each in enumerate(query.feedback):
        if each.role is Role.EXAMPLE:
            added[:, column] = each.weight * _scores(index, each.query, keys)
    return added


def chances_of_none(index: Index, query: Query, keys: Sequence[int]) -> NDArray[np.float64]:
    """For each item, the chance that it shows none of the words to avoid, and is not water where plants are wanted."""
    judge = (query.calibration and query.calibration.judge) or query
    parts = [each for each in query.feedback if each.role is Role.NOT_TEXT]
    parts += [each for each in judge.feedback if each.role is Role.DRY_LAND]
    texts = [_odds_against(index, each, keys) for each in parts]
    return sigmoid(-np.logaddexp.reduce(texts, axis=0)) if texts else np.ones(len(keys))


def _penalties(index: Index, query: Query, matches: Sequence[Match]) -> NDArray[np.float64]:
    """For each item and each part of the feedback. It is infinite for a rejected picture itself."""
    keys, scores = [match.key for match in matches], np.array([match.score for match in matches])
    penalties = np.zeros((len(keys), len(query.feedback)))
    for roles in ((Role.NOT_TEXT, Role.DRY_LAND), (Role.NOT_EXAMPLE,)):
        columns = [column for column, each in enumerate(query.feedback) if each.role in roles]
        if not (columns and keys):
            continue
        parts = [query.feedback[column] for column in columns]
        odds = np.array([_odds_against(index, each, keys) for each in parts])
        odds = np.nan_to_num(odds, nan=0.0)
        any_of = np.logaddexp.reduce(odds, axis=0)
        # So the score becomes the log-odds of what is wanted, and none of the words.
        certain = np.logaddexp(0, np.nan_to_num(scores)) if Role.NOT_TEXT in roles else 0
        shares = np.array([[each.weight] for each in parts]) * np.exp(odds - any_of)
        rejected = odds >= np.array([[each.same_from] for each in parts])
        penalties[:, columns] = np.where(rejected, np.inf, shares * np.logaddexp(0, any_of + certain)).T
    return penalties


def _odds_against(index: Index, part: Feedback, keys: Sequence[int]) -> NDArray[np.float64]:
    return _scores(index, part.query, keys) * (-1 if part.role is Role.DRY_LAND else 1)


def _scores(index: Index, query: Query, keys: Sequence[int]) -> NDArray[np.float64]:
    """NaN for an item that has just been removed."""
    found = {match.key: match.score for match in index.search(query, len(keys), only=np.array(keys)).matches}
    return np.array([found.get(key, math.nan) for key in keys])
