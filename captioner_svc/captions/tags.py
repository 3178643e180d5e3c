"""What a tile's cells show: the kinds of ground that cover it, and the things on them."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from skycaption.model import Part
from skycaption.model.ground import Ground
from skycaption.model.linalg import sigmoid, softmax
from skycaption.values import CELL_WIDTH, Cells, Vector


class Tag(NamedTuple):
    """A name, the chance that it is right, and the cells that show it."""

    name: str
    chance: float
    where: NDArray[np.bool_]

    @property
    def share(self) -> float:
        return float(self.where.mean())


class Tags(NamedTuple):
    """`cover` is the widest first, and `things` the likeliest first.

    `possible` has every name that the cells do not rule out, and `overhead` is the chance that it is ground at all.
    """

    cover: list[Tag]
    things: list[Tag]
    possible: list[str]
    overhead: float


class Tagger:
    def __init__(self, ground: Ground, part: Part) -> None:
        self._ground, self._config = ground, ground.config.captions
        self._kinds = part.lists["cover"]
        self._probe = {name: array.astype(np.float64) for name, array in part.under("cover").items()}
        self._things = np.array(ground.rows("things"), int)
        self._glossary = ground.glossary.astype(np.float64)
        cell_vectors, offsets = (each.astype(np.float64) for each in ground.cell_queries(ground.glossary))
        weights = self._config.naming
        self._cell_vectors = weights.cell * cell_vectors
        self._biases = weights.cell * offsets + weights.ordinary * ground.ordinariness(ground.glossary) + weights.bias
        self._needs = _kinds_named(ground, self._kinds)

    def look(self, vector: Vector, cells: Cells) -> Tags:
        config, codes = self._config, cells.codes.reshape(-1, CELL_WIDTH).astype(np.float64)
        cosines = self._glossary @ vector
        # For each phrase and cell, the log-odds that a search for the phrase would give, were that its best cell.
        odds = self._cell_vectors @ codes.T
        odds += (config.naming.tile * (cosines - self._ground.level_of(cosines)) + self._biases)[:, None]
        highest = odds.max(1)
        things = self._things_in(odds, highest)
        chances = softmax(codes @ self._probe["weight"].T + self._probe["bias"]) @ self._probe["kinds"]
        cover = self._cover_in(chances, things)
        # The backbone sees a forest in dark water, and the probe knows better.
        lacking = [all(each.name != kind for each in cover) for kind in self._kinds]
        allowed = (sigmoid(highest) >= config.possible) & ~self._needs[:, lacking].any(1)
        possible = [self._ground.phrases[row] for row in np.flatnonzero(allowed)]
        overhead = float(sigmoid(config.overhead_sharpness * (cosines.mean() - config.overhead)))
        return Tags(cover, things, possible + [each.name for each in cover], overhead)

    def _things_in(self, odds: NDArray[np.float64], highest: NDArray[np.float64]) -> list[Tag]:
        """A thing is named if it is likely, and its best cell is not part of a likelier one."""
        things: list[Tag] = []
        taken = np.zeros(odds.shape[1], np.bool_)
        for row in self._things[np.argsort(-highest[self._things], kind="stable")]:
            best = odds[row].argmax()
            chance = float(sigmoid(odds[row, best]))
            if chance < self._config.likely or len(things) == self._config.things:
                break
            if not taken[best]:
                where = odds[row] >= odds[row, best] - self._config.extent
                things.append(Tag(self._ground.phrases[row], chance, where))
                taken |= where
        return things

    def _cover_in(self, chances: NDArray[np.float64], things: list[Tag]) -> list[Tag]:
        """The widest kind is always named."""
        # The probe has no kind for a ship, and would call it a building.
        free = ~np.any([np.zeros(len(chances), np.bool_), *(thing.where for thing in things)], axis=0)
        kinds = np.where(free | ~free.any(), chances.argmax(1), -1)
        counts = np.bincount(kinds + 1, minlength=len(self._kinds) + 1)[1:]
        cover: list[Tag] = []
        for kind in np.argsort(-counts, kind="stable").tolist():
            if cover and not (counts[kind] and counts[kind] / len(kinds) >= self._config.least_cover):
                break
            where = kinds == kind
            chance = float(np.quantile(chances[where, kind], self._config.clearest))
            if not cover or chance >= self._config.sure:
                cover.append(Tag(self._kinds[kind], chance, where))
        return cover


def _kinds_named(ground: Ground, kinds: list[str]) -> NDArray[np.bool_]:
    """For each phrase, the kinds of cover that one of its words stands for, as "forest" does for trees."""
    same, rows = ground.names_for(kinds), {phrase: row for row, phrase in enumerate(ground.phrases)}
    return np.array([same[[rows[word] for word in phrase.split() if word in rows]].any(0) for phrase in ground.phrases])
