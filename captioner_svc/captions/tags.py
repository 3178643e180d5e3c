"""What tiles' cells show: the kinds of ground that cover each, and the things on them."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from skycaption.model import Part
from skycaption.model.ground import Ground


class Tag(NamedTuple):
    """A name, the chance that it is right, the share of the cells that show it, and a bit for each cell."""

    name: str
    chance: float
    share: float
    where: bytes


class Tags(NamedTuple):
    """`cover` is the widest first, and `things` the likeliest first. `overhead` is the chance that it is ground."""

    cover: list[Tag]
    things: list[Tag]
    overhead: float


class TagTable(NamedTuple):
    """A row for each picture, and a column for each tag that it may have: first its things, and then its cover."""

    names: NDArray[np.int64]
    """Places in `Tagger.names`, or -1 for no tag."""
    chances: NDArray[np.float64]
    where: NDArray[np.bool_]
    overhead: NDArray[np.float64]


class Tagger:
    """It works in float64, so that a picture's tags do not depend on its batch."""

    def __init__(self, ground: Ground, part: Part, device: torch.device) -> None:
        def wide(array: NDArray[np.generic]) -> Tensor:
            return torch.tensor(array.astype(np.float64), device=device)

        self._config, kinds = ground.config.captions, part.lists["cover"]
        self.names = [*ground.phrases, *kinds]
        self._probe = {name: wide(array) for name, array in part.under("cover").items()}
        self._things = torch.tensor(ground.rows("things"), dtype=torch.long, device=device)
        cell_vectors, offsets = map(wide, ground.cell_queries(ground.glossary))
        weights = self._config.naming
        self._cell_vectors = weights.cell * cell_vectors
        ordinariness = wide(weights.ordinary * ground.ordinariness(ground.glossary))
        self._biases = weights.cell * offsets + ordinariness + weights.bias
        self._needs = wide(_kinds_named(ground, kinds))

    def look(self, cosines: Tensor, levels: Tensor, codes: Tensor) -> tuple[TagTable, Tensor]:
        """From the pictures' cosines with the glossary, their levels and their cells.

        It also gives, for each picture and each of the `names`, whether the cells allow it.
        """
        config, codes = self._config, codes.flatten(1, 2).double()
        # For each phrase and cell, the log-odds that a search for the phrase would give, were that its best cell.
        odds = self._cell_vectors @ codes.mT
        odds += (config.naming.tile * (cosines - levels[:, None]) + self._biases)[..., None]
        things = self._things_in(odds[:, self._things])
        chances = (codes @ self._probe["weight"].T + self._probe["bias"]).softmax(-1) @ self._probe["kinds"]
        is_named, *cover = self._cover_in(chances.mT, things[2].any(1))
        # The backbone sees a forest in dark water, and the probe knows better.
        allowed = (odds.amax(2).sigmoid() >= config.possible) & ((~is_named).double() @ self._needs.T == 0)
        overhead = (config.overhead_sharpness * (cosines.mean(1) - config.overhead)).sigmoid()
        columns = (*(torch.cat(pair, dim=1) for pair in zip(things, cover, strict=True)), overhead)
        return TagTable(*(each.cpu().numpy() for each in columns)), torch.cat([allowed, is_named], dim=1)

    def tags(self, table: TagTable) -> Iterator[Tags]:
        rows, columns = np.nonzero(table.names >= 0)
        where = table.where[rows, columns]
        found = map(
            Tag,
            map(self.names.__getitem__, table.names[rows, columns].tolist()),
            table.chances[rows, columns].tolist(),
            where.mean(1).tolist(),
            map(np.ndarray.tobytes, np.packbits(where, axis=1)),
        )
        tags = [Tags([], [], overhead) for overhead in table.overhead.tolist()]
        for row, is_thing, tag in zip(rows.tolist(), (columns < self._config.things).tolist(), found, strict=True):
            (tags[row].things if is_thing else tags[row].cover).append(tag)
        return iter(tags)

    def _things_in(self, odds: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """A thing is named if it is likely, and its best cell is not part of a likelier one."""
        (pictures, kinds, cells), most = odds.shape, self._config.things
        names = odds.new_full((pictures, most), -1, dtype=torch.long)
        chances, where = odds.new_zeros(pictures, most), odds.new_zeros(pictures, most, cells, dtype=torch.bool)
        (highest, best), each = odds.max(2), torch.arange(pictures, device=odds.device)
        for turn in range(min(most, kinds)):
            odds_left, thing = highest.masked_fill(where.any(1).gather(1, best), -torch.inf).max(1)
            chances[:, turn] = odds_left.sigmoid()
            is_likely = (chances[:, turn] >= self._config.likely) & odds_left.isfinite()
            names[:, turn] = self._things[thing].where(is_likely, -1)
            where[:, turn] = (odds[each, thing] >= (odds_left - self._config.extent)[:, None]) & is_likely[:, None]
        return names, chances, where

    def _cover_in(self, chances: Tensor, taken: Tensor) -> tuple[Tensor, Tensor, Tensor, Tensor]:
        """Whether each kind is named, and then the table's columns. The widest kind always is."""
        config, (_, count, cells) = self._config, chances.shape
        kinds = torch.arange(count, device=chances.device)
        # The probe has no kind for a ship, and would call it a building.
        where = (chances.argmax(1, keepdim=True) == kinds[:, None]) & (~taken | taken.all(1, keepdim=True))[:, None]
        sizes = where.sum(2).double()
        clearest = _quantiles(chances.masked_fill(~where, torch.inf), sizes, config.clearest)
        order = sizes.argsort(dim=1, descending=True, stable=True)
        is_wide = (sizes > 0) & (sizes / cells >= config.least_cover)
        is_named = (is_wide & (clearest >= config.sure)) | (kinds == order[:, :1])
        names = (kinds + len(self.names) - count).where(is_named, -1)
        return is_named, names.gather(1, order), clearest.gather(1, order), where.take_along_dim(order[..., None], 1)


def _quantiles(values: Tensor, counts: Tensor, share: float) -> Tensor:
    """Along the last axis, of only so many of the lowest values."""
    ordered, place = values.sort(-1).values, share * (counts - 1).clamp(min=0)[..., None]
    below, above = (ordered.gather(-1, each.long()) for each in (place.floor(), place.ceil()))
    return below.lerp(above, place.frac())[..., 0]


def _kinds_named(ground: Ground, kinds: list[str]) -> NDArray[np.bool_]:
    """For each phrase, the kinds of cover that one of its words stands for, as "forest" does for trees."""
    same, rows = ground.names_for(kinds), {phrase: row for row, phrase in enumerate(ground.phrases)}
    return np.array([same[[rows[word] for word in phrase.split() if word in rows]].any(0) for phrase in ground.phrases])
