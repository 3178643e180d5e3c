"""One of N equal shares."""

import re
from dataclasses import dataclass
from typing import Self

from skycaption.errors import InvalidInputError


@dataclass(frozen=True, slots=True)
class Shard:
    """Numbered from 0, as a Kubernetes Indexed Job numbers its pods."""

    index: int = 0
    count: int = 1

    def __post_init__(self) -> None:
        if not 0 <= self.index < self.count:
            raise InvalidInputError(f"There is no shard {self}. Number them from 0, as in 0/3, 1/3 and 2/3.")

    def __str__(self) -> str:
        return f"{self.index}/{self.count}"

    @classmethod
    def parse(cls, text: str) -> Self:
        if not (match := re.fullmatch(r"(\d{1,6})/(\d{1,6})", text.strip())):
            raise InvalidInputError(f"{text!r} is not a shard. Write I/N, as in 0/3.")
        return cls(int(match[1]), int(match[2]))
