"""Whether first captions name the land cover that masks show."""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from skycaption.client.results.records import Item
from skycaption.errors import InvalidInputError
from skycaption.text.tokeniser import tokenise
from skycaption_lab.evaluation.ground.scenes import Scene

TRUE_FROM = 0.02
"""A kind that is named is true if it is on this share of the tile."""

EXPECTED_FROM = 0.25
"""A kind that is on this share of the tile should be named."""

_WORDS = {
    "buildings": r"buildings?|houses?|roofs?|residential",
    "bare ground": r"bare|bareland|desert|sand|soil|rocks?",
    "roads": r"roads?|streets?|highways?",
    "vegetation": r"vegetation|trees?|forests?|woods|grass|lawns?|meadows?|plants|crops|farmlands?|(?<!ball )fields?",
    "water": r"waters?|rivers?|lakes?|ponds?|sea|ocean",
    "snow": r"snow",
    "clouds": r"clouds?",
}


def named_kinds(caption: str) -> set[str]:
    text = " ".join(tokenise(caption))
    return {kind for kind, words in _WORDS.items() if re.search(rf"\b({words})\b", text)}


@dataclass(frozen=True, slots=True)
class Legend:
    """The kind of cover that each value of a mask stands for. Kinds that it lacks are not scored."""

    kinds: Mapping[int, str]
    given: bool

    @classmethod
    def of(cls, given: Mapping[str, str]) -> Self:
        """With nothing given, the kinds are numbered from 1, and 0 is unlabelled."""
        if not given:
            return cls(dict(enumerate(_WORDS, 1)), given=False)
        for value, name in given.items():
            if not value.isdecimal() or len(named_kinds(name)) != 1:
                raise InvalidInputError(
                    f"{value}={name} is not a mask's value and a kind of cover. The kinds are: {', '.join(_WORDS)}."
                )
        return cls({int(value): named_kinds(name).pop() for value, name in given.items()}, given=True)

    @property
    def names(self) -> list[str]:
        return list(dict.fromkeys(self.kinds.values()))

    def read(self, scene: Scene) -> NDArray[np.integer]:
        try:
            with Image.open(str(scene.mask)) as file:
                mask = np.asarray(file)
        except (OSError, Image.DecompressionBombError) as error:
            raise InvalidInputError(f"The mask {scene.mask} cannot be read ({error}). Give a PNG or TIFF.") from None
        if mask.shape != scene.size[::-1]:
            raise InvalidInputError(
                f"The mask {scene.mask} must have one band, and its image's {scene.size[0]} by {scene.size[1]} pixels. "
                "Save it so, with a number for each kind of cover."
            )
        if not self.given and mask.max() > len(self.kinds):
            raise InvalidInputError(
                f"The mask {scene.mask} has the value {mask.max()}. Say what its values mean, as in --cover 1=water."
            )
        return mask

    def shares(self, mask: NDArray[np.integer]) -> list[float]:
        values = ([value for value, kind in self.kinds.items() if kind == name] for name in self.names)
        return [float(np.isin(mask, each).mean()) for each in values]


@dataclass(frozen=True, slots=True)
class CoverTally:
    """Numbers of tiles, by scene and kind of cover."""

    kinds: list[str]
    named: NDArray[np.float64]
    named_truly: NDArray[np.float64]
    expected: NDArray[np.float64]
    expected_and_named: NDArray[np.float64]

    @classmethod
    def of(cls, scenes: Sequence[Scene], items: Iterable[Item], legend: Legend) -> Self:
        tiles = defaultdict(list)
        for item in items:
            tiles[item.source].append(item)
        kinds = legend.names
        tallies = np.zeros((4, len(scenes), len(kinds)))
        for row, scene in enumerate(scenes):
            mask = legend.read(scene)
            for item in tiles[scene.source]:
                at = item.window
                shares = np.array(legend.shares(mask[at.y : at.y + at.height, at.x : at.x + at.width]))
                named = np.isin(kinds, list(named_kinds(item.captions[0].text)))
                expected = shares >= EXPECTED_FROM
                tallies[:, row] += [named, named & (shares >= TRUE_FROM), expected, expected & named]
        return cls(kinds, *tallies)
