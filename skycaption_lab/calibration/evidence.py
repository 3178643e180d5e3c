"""What each weight of the score multiplies, for questions whose answers are known."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache
from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from encoder_svc.model import TextModel
from skycaption.model import ModelFolder
from skycaption.model.config import LeewayConfig, LengthConfig, RankingConfig, Weights
from skycaption.model.linalg import Matrix
from skycaption.model.progress import unreported
from skycaption.modes import Mode
from skycaption.values import Description, Query
from skycaption_lab.calibration.sets import Question, TileSet
from skycaption_lab.evaluation.ranking import ItemIndex

EmbedTexts: TypeAlias = Callable[[Sequence[str]], Matrix]
Numbers: TypeAlias = NDArray[np.float64]

SENTENCE = ("tile", "cell", "traits", "words", "ordinary", "strange", "bias")
LENGTH = ("traits", "bias")
PICTURE = ("tile", "traits", "bias")


class Evidence(NamedTuple):
    """Each array is by question and tile. `terms` has a last axis for the weights.

    `dry` is the cover probe's log-odds of dry land, or NaN where none is needed. `ground` is by question alone.
    """

    terms: Numbers
    right: NDArray[np.bool_]
    wrong: NDArray[np.bool_]
    own: NDArray[np.bool_]
    dry: Numbers
    ground: Numbers


class Probes:
    """A score is linear in its weights. So the product's own queries give each term, with one weight raised by one."""

    def __init__(self, model: ModelFolder, embed_texts: EmbedTexts) -> None:
        ranking, vector_of = model.config.ranking, cache(lambda text: embed_texts([text]))
        base, length = Weights(tile=0, cell=1, traits=1), LengthConfig(short_words=ranking.length.short_words)
        dry_land = ranking.dry_land and ranking.dry_land.model_copy(update={"slope": 1.0, "bias": 0.0})
        plain = {"sentence": base, "picture": base, "length": length, "dry_land": dry_land}

        def encoder(**changes: object) -> TextModel:
            changed = with_ranking(model, ranking.model_copy(update=plain | changes))
            return TextModel(changed, lambda texts: vector_of(texts[0]))

        raised = {name: base.model_copy(update={name: getattr(base, name) + 1}) for name in SENTENCE}
        self._base = encoder(leeway=LeewayConfig(ground=1))
        self._raised = {name: encoder(sentence=each, picture=each) for name, each in raised.items()}
        self._longer = [encoder(length=length.model_copy(update={name: 1.0})) for name in LENGTH]

    def of_sentences(self, tiles: TileSet) -> Evidence | None:
        """The terms are those of `SENTENCE`, and then of `LENGTH`."""
        if not (questions := [each for each in tiles.questions if isinstance(each.asked, str)]):
            return None
        words = [self._base.text_query(str(each.asked), Mode.WMD) for each in questions]
        nearness = ItemIndex(self._base, tiles.tiles).scores(words, unreported(""))
        encoders = (self._base, *self._raised.values(), *self._longer)
        queries = [[each.query(encoder) for each in questions] for encoder in encoders]
        scores = [_by_look(own, tiles.tiles) + own[0].wmd_weight * nearness for own in queries]
        evidence = _evidence(scores, questions)
        for row, query in enumerate(queries[0]):
            evidence.ground[row] = query.calibration.leeway if query.calibration else 0
            if query.feedback:
                evidence.dry[row] = _by_look([query.feedback[0].query], tiles.tiles)
        return evidence

    def of_pictures(self, tiles: TileSet) -> Evidence | None:
        """The terms are those of `PICTURE`."""
        if not (questions := [each for each in tiles.questions if isinstance(each.asked, Description)]):
            return None
        encoders = (self._base, *(self._raised[name] for name in PICTURE))
        scores = [_by_look([each.query(encoder) for each in questions], tiles.tiles) for encoder in encoders]
        return _evidence(scores, questions)


def with_ranking(model: ModelFolder, ranking: RankingConfig) -> ModelFolder:
    return replace(model, config=model.config.model_copy(update={"ranking": ranking}))


def _by_look(queries: Sequence[Query], tiles: Sequence[Description]) -> Numbers:
    """As `Query.score_by_look`, for each query and tile."""
    scores = np.array([each.vector for each in queries], np.float64) @ np.array([each.joined for each in tiles]).T
    if queries[0].cell_vector is not None:
        keys = np.array([each.cells.key_codes for each in tiles if each.cells], np.float64)
        scores += (keys @ np.array([each.cell_vector for each in queries]).T).max(1).T
    looks: Numbers = scores + [[each.offset] for each in queries]
    return looks


def _evidence(scores: Sequence[Numbers], questions: Sequence[Question]) -> Evidence:
    right, wrong, own = (np.array(each) for each in list(zip(*questions, strict=True))[1:])
    terms = np.stack(scores[1:], -1) - scores[0][..., None]
    return Evidence(terms, right, wrong, own, np.full(right.shape, np.nan), np.zeros(len(questions)))
