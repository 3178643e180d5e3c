"""Dividing a data set into training, validation and test images."""

import json
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path

import numpy as np

from skycaption.errors import InvalidInputError
from skycaption.text.decoding import read_text
from skycaption_lab.data.collection import Sample

PAPER_SHARES = {"train": 0.6, "val": 0.1, "test": 0.3}
_VALIDATION_SHARES = {"train": 0.9, "val": 0.1}


@dataclass(frozen=True, slots=True)
class Split:
    """Positions among a data set's samples."""

    train: list[int]
    val: list[int]
    test: list[int]


def random_split(samples: Sequence[Sample], seed: int) -> Split:
    """The paper's 60, 10 and 30 per cent. The images of a group stay together."""
    return Split(**_deal(samples, range(len(samples)), PAPER_SHARES, seed))


def given_split(samples: Sequence[Sample], seed: int) -> Split:
    """As the data set says. An image with no split trains, and a tenth of those validate if none is marked to."""
    train, val, test = (
        [row for row, sample in enumerate(samples) if (sample.record.split or "train") == name] for name in PAPER_SHARES
    )
    return Split(train, val, test) if val else Split(**_deal(samples, train, _VALIDATION_SHARES, seed), test=test)


def split_as_json(split: Split, samples: Sequence[Sample]) -> str:
    names = {part: [samples[row].record.image for row in rows] for part, rows in asdict(split).items()}
    return json.dumps(names, indent=1) + "\n"


def read_split(path: Path, samples: Sequence[Sample]) -> Split:
    rows = {sample.record.image: row for row, sample in enumerate(samples)}
    remedy = "Name a split.json that `skycaption evaluate` saved for this data set."
    try:
        names = json.loads(read_text(path))
        split = Split(**{part: [rows[name] for name in names[part]] for part in PAPER_SHARES})
    except KeyError as error:
        raise InvalidInputError(f"{path} does not fit the data set: one of them lacks {error}. {remedy}") from None
    except (ValueError, TypeError):
        raise InvalidInputError(f"{path} is not a saved split. {remedy}") from None
    if len({*split.train, *split.val, *split.test}) < len(split.train) + len(split.val) + len(split.test):
        raise InvalidInputError(f"{path} lists an image twice. {remedy}")
    return split


def _deal(
    samples: Sequence[Sample], rows: Sequence[int], shares: Mapping[str, float], seed: int
) -> dict[str, list[int]]:
    members: dict[str, list[int]] = defaultdict(list)
    for row in rows:
        members[samples[row].record.group or samples[row].record.image].append(row)
    if len(members) <= len(shares):
        raise InvalidInputError(
            f"{len(members)} images or groups are too few to split into {', '.join(shares)}. Give more, or regroup."
        )
    # Sorted first, so that the order of a file's rows changes nothing.
    names = sorted(members)
    groups = [members[names[index]] for index in np.random.RandomState(seed).permutation(len(names))]
    sizes = np.cumsum([len(group) for group in groups])
    parts, start = {}, 0
    for number, (part, share) in enumerate(zip(shares, np.cumsum(list(shares.values())), strict=True), start=1):
        nearest = int(np.abs(sizes - share * len(rows)).argmin()) + 1
        end = min(max(nearest, start + 1), len(groups) - (len(shares) - number))
        parts[part] = sorted(row for group in groups[start:end] for row in group)
        start = end
    return parts
