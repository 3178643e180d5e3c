"""The weights of the score, by logistic regression on questions whose answers are known.

The loss has two parts. One is each labelled tile's, so that a `match` is a chance. The other is the best
tile's, against whether the thing is there at all, as that decides "Nothing matches well".
"""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache
from typing import NamedTuple, TypeAlias

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn.functional import softplus

from encoder_svc.model import TextModel
from skycaption.model import ModelFolder
from skycaption.model.config import LengthConfig, RankingConfig, Weights
from skycaption.model.linalg import Matrix
from skycaption.model.progress import unreported
from skycaption.modes import Mode
from skycaption.values import Description, Query
from skycaption_lab.calibration.sets import Question, TileSet
from skycaption_lab.evaluation.ranking import ItemIndex

EmbedTexts: TypeAlias = Callable[[Sequence[str]], Matrix]

_SENTENCE = ("tile", "level", "cell", "traits", "words", "ordinary", "ground", "strange", "bias")
_LENGTH = ("traits", "bias")
_PICTURE = ("tile", "traits", "bias")
# Right tiles weigh this share of a question, as if an archive held that many of what is asked for.
_RIGHT_SHARE = 0.05
_BEST_TILES = 0.5
# To be told that nothing matches, over hits that are right, is this many times as bad as the reverse.
_MISSING_COST = 3.0
# Likeness never counts against a tile, and spots need the cells to count.
_POSITIVE, _LEAST = ("tile", "cell", "traits", "words"), 0.01
_DECAY = 1e-5
_STEPS = 200


class _Evidence(NamedTuple):
    """By question and tile: what each weight multiplies, and the log-odds of dry land, or NaN if none is needed."""

    terms: Tensor
    dry: Tensor
    questions: Sequence[Question]


def fit_ranking(model: ModelFolder, sets: Sequence[TileSet], embed_texts: EmbedTexts) -> RankingConfig:
    """The model's ranking, with new weights for a sentence, for its length, for dry land and for a picture."""
    ranking, probes = model.config.ranking, _Probes(model, embed_texts)
    worded, dry_land = _fitted([each for tiles in sets if (each := probes.of_sentences(tiles))], _SENTENCE + _LENGTH)
    pictured, _ = _fitted([each for tiles in sets if (each := probes.of_pictures(tiles))], _PICTURE)
    sentence = dict(zip(_SENTENCE, worded, strict=False))
    more_traits, length_bias = worded[len(_SENTENCE) :]
    length = {"traits": round(more_traits / sentence["traits"], 2), "bias": length_bias}
    return ranking.model_copy(
        update={
            "sentence": Weights(**sentence),
            "length": ranking.length.model_copy(update=length),
            "picture": Weights(**dict(zip(_PICTURE, pictured, strict=True))),
            "dry_land": ranking.dry_land and ranking.dry_land.model_copy(update=dry_land),
        }
    )


class _Probes:
    """A score is linear in its weights. So the product's own queries give each term, with one weight raised by one."""

    def __init__(self, model: ModelFolder, embed_texts: EmbedTexts) -> None:
        ranking, vector_of = model.config.ranking, cache(lambda text: embed_texts([text]))
        base, length = Weights(tile=0, cell=1, traits=1), LengthConfig(short_words=ranking.length.short_words)
        dry_land = ranking.dry_land and ranking.dry_land.model_copy(update={"slope": 1.0, "bias": 0.0})
        plain = {"sentence": base, "picture": base, "length": length, "dry_land": dry_land}

        def encoder(**changes: object) -> TextModel:
            config = model.config.model_copy(update={"ranking": ranking.model_copy(update=plain | changes)})
            return TextModel(replace(model, config=config), lambda texts: vector_of(texts[0]))

        raised = {name: base.model_copy(update={name: getattr(base, name) + 1}) for name in _SENTENCE}
        self._base = encoder()
        self._raised = {name: encoder(sentence=each, picture=each) for name, each in raised.items()}
        self._longer = [encoder(length=length.model_copy(update={name: 1.0})) for name in _LENGTH]

    def of_sentences(self, tiles: TileSet) -> _Evidence | None:
        if not (questions := [each for each in tiles.questions if isinstance(each.asked, str)]):
            return None
        texts = [str(each.asked) for each in questions]
        words = [self._base.text_query(text, Mode.WMD) for text in texts]
        nearness = ItemIndex(self._base, tiles.tiles).scores(words, unreported(""))
        encoders = (self._base, *self._raised.values(), *self._longer)
        queries = [[encoder.text_query(text, Mode.HYBRID) for text in texts] for encoder in encoders]
        scores = [_by_look(own, tiles.tiles) + own[0].wmd_weight * nearness for own in queries]
        dry = np.full(nearness.shape, np.nan)
        for row, query in enumerate(queries[0]):
            if query.feedback:
                dry[row] = _by_look([query.feedback[0].query], tiles.tiles)
        return _evidence(scores, dry, questions)

    def of_pictures(self, tiles: TileSet) -> _Evidence | None:
        if not (questions := [each for each in tiles.questions if isinstance(each.asked, Description)]):
            return None
        examples = [each.asked for each in questions if isinstance(each.asked, Description)]
        scores = [
            _by_look([encoder.image_query(each, Mode.HYBRID) for each in examples], tiles.tiles)
            for encoder in (self._base, *(self._raised[name] for name in _PICTURE))
        ]
        return _evidence(scores, np.full(scores[0].shape, np.nan), questions)


def _by_look(queries: Sequence[Query], tiles: Sequence[Description]) -> NDArray[np.float64]:
    """As `Query.score_by_look`, for each query and tile."""
    scores = np.array([each.vector for each in queries], np.float64) @ np.array([each.joined for each in tiles]).T
    if queries[0].cell_vector is not None:
        keys = np.array([each.cells.key_codes for each in tiles if each.cells], np.float64)
        scores += (keys @ np.array([each.cell_vector for each in queries]).T).max(1).T
    looks: NDArray[np.float64] = scores + [[each.offset] for each in queries]
    return looks


def _evidence(
    scores: Sequence[NDArray[np.float64]], dry: NDArray[np.float64], questions: Sequence[Question]
) -> _Evidence:
    return _Evidence(torch.tensor(np.stack(scores[1:], -1) - scores[0][..., None]), torch.tensor(dry), questions)


def _fitted(evidence: Sequence[_Evidence], names: Sequence[str]) -> tuple[list[float], dict[str, float]]:
    """A weight for each term, and the slope and bias of dry land."""
    # Each term is fitted in units of its own spread, which the optimiser needs. That of the bias is only rounding.
    spread = torch.cat([each.terms.flatten(0, 1) for each in evidence]).std(0)
    spread = torch.where(spread < 1e-4, 1, spread)
    answers = [_Answers.of(each.questions) for each in evidence]
    tile_total = sum(each.tiles.sum() for each in answers)
    present = torch.cat([each.present for each in answers])
    stakes = (
        torch.where(present, _MISSING_COST / present.sum(), 1 / (~present).sum().clamp(min=1)).double()
        * _BEST_TILES
        / 2
    )
    positive = torch.tensor([name in _POSITIVE for name in names])
    free = torch.full(spread.shape, 0.1, dtype=torch.float64, requires_grad=True)
    dry_land = torch.tensor([1.0, 0.0], dtype=torch.float64, requires_grad=True)
    optimiser = torch.optim.LBFGS([free, dry_land], max_iter=_STEPS, line_search_fn="strong_wolfe")

    def weights() -> Tensor:
        return torch.where(positive, _LEAST + free.abs() / spread, free / spread)

    def loss() -> Tensor:
        optimiser.zero_grad()
        total, best = _DECAY * (free.square().sum() + dry_land.square().sum()), []
        for own, known in zip(evidence, answers, strict=True):
            scores = own.terms @ weights()
            needs = ~own.dry[:, 0].isnan()
            wet = -(dry_land[0] * own.dry[needs] + dry_land[1])
            scores = scores.index_put((needs,), scores[needs] - softplus(wet + softplus(scores[needs])))
            total = total + (known.tiles * (softplus(scores) - known.right * scores)).sum() / tile_total
            best.append(scores.masked_fill(~known.may_be_best, -torch.inf).amax(1))
        total = total + stakes @ (softplus(torch.cat(best)) - present * torch.cat(best))
        total.backward()
        return total

    optimiser.step(loss)
    slope, bias = (round(each, 2) for each in dry_land.tolist())
    return [round(each, 2) for each in weights().tolist()], {"slope": slope, "bias": bias}


class _Answers(NamedTuple):
    """`tiles` are the tiles' weights in the loss. The best tile of a thing that is present must not be a wrong one."""

    right: Tensor
    tiles: Tensor
    present: Tensor
    may_be_best: Tensor

    @classmethod
    def of(cls, questions: Sequence[Question]) -> "_Answers":
        right, wrong, own = (torch.tensor(np.array(each)) for each in list(zip(*questions, strict=True))[1:])
        present = torch.tensor([each.present for each in questions])
        shares = [each / each.sum(1, keepdim=True).clamp(min=1) for each in (right, wrong)]
        tiles = (_RIGHT_SHARE * shares[0] + (1 - _RIGHT_SHARE) * shares[1]) * right.any(1, keepdim=True)
        return cls(right, tiles, present, ~own & ~(wrong & present[:, None]))
