"""The numbers of a search, each by logistic regression on questions whose answers are known.

The score's weights and those of dry land are fitted on tiles, so that a `match` is a chance. The leeway is fitted
apart, on each question's best tile. One loss for both raises every match, to save a few from "Nothing matches well".
"""

from collections.abc import Callable, Collection, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize
from scipy.special import expit
from sklearn.metrics import average_precision_score, f1_score

from skycaption.model import ModelFolder
from skycaption.model.config import RankingConfig, Weights
from skycaption_lab.calibration.evidence import LENGTH, PICTURE, SENTENCE, EmbedTexts, Evidence, Numbers, Probes
from skycaption_lab.calibration.sets import TileSet

# Right tiles weigh this share of a question, as if an archive held that many of what is asked for.
_RIGHT_SHARE = 0.1
# To be told that nothing matches, over hits that are right, is this many times as bad as the reverse.
_MISSING_COST = 3.0
# Likeness never counts against a tile, and spots need the cells to count.
_POSITIVE, _LEAST = ("tile", "cell", "traits", "words"), 0.01
_DECAY = 1e-6


class Quality(NamedTuple):
    """Tile mAP, and tile F1 at a match of 0.5. Each is the mean of the sets' means."""

    precision: float
    f1: float


class Contest(NamedTuple):
    """New weights take the place of a model's own only if they are no worse by either measure."""

    own: Quality
    new: Quality

    @property
    def won(self) -> bool:
        return self.new.precision >= self.own.precision and self.new.f1 >= self.own.f1


def fit_ranking(
    model: ModelFolder, sets: Collection[TileSet], embed_texts: EmbedTexts, held_out: Collection[TileSet] = ()
) -> tuple[RankingConfig, dict[str, Contest]]:
    """The model's ranking with its numbers fitted, and how new weights did on all the sets, `held_out` included."""
    ranking, probes, contests = model.config.ranking, Probes(model, embed_texts), {}

    def chosen(
        kind: str, probe: Callable[[TileSet], Evidence | None], names: Sequence[str], own: list[float]
    ) -> tuple[list[Evidence], list[float]]:
        fitted, others = ([found for tiles in each if (found := probe(tiles))] for each in (sets, held_out))
        new = _weights(fitted, names)
        contests[kind] = Contest(_quality(fitted + others, own), _quality(fitted + others, new))
        return fitted, new if contests[kind].won else own

    sentence, length = ranking.sentence, ranking.length
    own = [*(getattr(sentence, name) for name in SENTENCE), sentence.traits * length.traits, length.bias]
    worded, for_words = chosen("sentence", probes.of_sentences, SENTENCE + LENGTH, own)
    own = [getattr(ranking.picture, name) for name in PICTURE]
    pictured, for_pictures = chosen("picture", probes.of_pictures, PICTURE, own)

    sentence, (more_traits, bias) = Weights(**dict(zip(SENTENCE, for_words, strict=False))), for_words[len(SENTENCE) :]
    longer = {"traits": round(more_traits / sentence.traits, 2) if more_traits else 0.0, "bias": bias}
    (for_sentence, ground), (for_picture, _) = _leeway(worded, for_words), _leeway(pictured, for_pictures)
    fitted = {
        "sentence": sentence,
        "length": length.model_copy(update=longer),
        "picture": Weights(**dict(zip(PICTURE, for_pictures, strict=True))),
        "dry_land": ranking.dry_land and ranking.dry_land.model_copy(update=_dry_land(worded, for_words)),
        "leeway": ranking.leeway.model_copy(
            update={"sentence": for_sentence, "ground": ground, "picture": for_picture}
        ),
    }
    return ranking.model_copy(update=fitted), contests


def _weights(evidence: Sequence[Evidence], names: Sequence[str]) -> list[float]:
    terms = np.concatenate([each.terms.reshape(-1, len(names)) for each in evidence])
    right = np.concatenate([each.right.ravel() for each in evidence])
    stakes = np.concatenate([_stakes(each).ravel() for each in evidence])
    least = [_LEAST if name in _POSITIVE else -np.inf for name in names]
    return _rounded(_logistic(terms, right, stakes, least))


def _dry_land(evidence: Sequence[Evidence], weights: Sequence[float]) -> dict[str, float]:
    """The chance of dry land multiplies the match that the weights give."""
    columns = [
        [part[~np.isnan(each.dry)] for part in (each.terms @ weights, each.dry, each.right, _stakes(each))]
        for each in evidence
    ]
    scores, dry, right, stakes = map(np.concatenate, zip(*columns, strict=True))

    def loss(line: Numbers) -> float:
        lowered = scores - np.logaddexp(0, np.logaddexp(0, scores) - line[0] * dry - line[1])
        return float(stakes @ (np.logaddexp(0, lowered) - right * lowered) + _DECAY * line @ line)

    slope, bias = _rounded(minimize(loss, [1.0, 0.0], bounds=[(_LEAST, None), (None, None)]).x)
    return {"slope": slope, "bias": bias}


def _leeway(evidence: Sequence[Evidence], weights: Sequence[float]) -> list[float]:
    """How low a best score must be for "not there" to be the cheaper answer: a constant, and `ground`'s weight."""
    best = np.concatenate([np.where(each.own, -np.inf, each.terms @ weights).max(1) for each in evidence])
    ground = np.concatenate([each.ground for each in evidence])
    present = np.concatenate([~(each.wrong | each.own).all(1) for each in evidence])
    # What is asked of dry land is for that to settle.
    counts = np.concatenate([np.isnan(each.dry[:, 0]) for each in evidence])
    stakes = counts * np.where(present, _MISSING_COST / present.sum(), 1 / max(1, (~present).sum()))
    terms = np.column_stack([best, np.ones(len(best)), ground])
    slope, *others = _logistic(terms, present, stakes, [_LEAST, -np.inf, -np.inf])
    return _rounded(np.array(others) / slope)


def _stakes(evidence: Evidence) -> Numbers:
    """How much each tile counts. One that is not known to be right or wrong counts for nothing."""
    right, wrong = (each / each.sum(1, keepdims=True).clip(1) for each in (evidence.right, evidence.wrong))
    stakes: Numbers = _RIGHT_SHARE * right + (1 - _RIGHT_SHARE) * wrong
    return stakes


def _logistic(terms: Numbers, right: NDArray[np.bool_], stakes: Numbers, least: Sequence[float]) -> Numbers:
    # Each term is fitted in units of its own spread, which the optimiser needs. That of the bias is only rounding.
    spread = np.where(terms.std(0) < 1e-4, 1, terms.std(0))
    scaled, stakes = terms / spread, stakes / stakes.sum()

    def loss(weights: Numbers) -> tuple[float, Numbers]:
        scores = scaled @ weights
        total = stakes @ (np.logaddexp(0, scores) - right * scores) + _DECAY * weights @ weights
        return total, (stakes * (expit(scores) - right)) @ scaled + 2 * _DECAY * weights

    bounds = [(each, None) for each in spread * least]
    weights: Numbers = minimize(loss, np.zeros(len(spread)), jac=True, bounds=bounds, tol=1e-12).x / spread
    return weights


def _quality(evidence: Sequence[Evidence], weights: Sequence[float]) -> Quality:
    means = []
    for each in evidence:
        answers = zip(each.terms @ weights, each.right, each.right | each.wrong, strict=True)
        judged = [(right[known], scores[known]) for scores, right, known in answers if right.any()]
        measures = [(average_precision_score(right, scores), f1_score(right, scores >= 0)) for right, scores in judged]
        means += [np.mean(measures, 0)] if measures else []
    return Quality(*np.mean(means, 0).tolist())


def _rounded(numbers: Numbers) -> list[float]:
    return [round(each, 2) for each in numbers.tolist()]
