"""Results with their uncertainty, as text and as JSON."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict, dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

_RESAMPLES = 1000


@dataclass(frozen=True, slots=True)
class Estimate:
    """A figure and its 95% bootstrap interval."""

    value: float
    low: float
    high: float

    @classmethod
    def of(cls, observations: ArrayLike, statistic: Callable[[NDArray[np.float64]], float] = float) -> Self:
        """`statistic` of the mean of independent observations, which are numbers or rows of numbers."""
        values = np.asarray(observations, dtype=np.float64)
        rng = np.random.default_rng(0)
        resampled = [statistic(values[rng.integers(len(values), size=len(values))].mean(0)) for _ in range(_RESAMPLES)]
        low, high = np.quantile(resampled, [0.025, 0.975])
        return cls(statistic(values.mean(0)), float(low), float(high))


@dataclass(frozen=True, slots=True)
class Table:
    """Estimates by row and column. In a `curve` the columns are steps of one quantity. `percent` is for display."""

    title: str
    note: str
    rows: Mapping[str, Mapping[str, Estimate]]
    percent: bool = False
    curve: bool = False
    plotted: bool = True

    @property
    def columns(self) -> list[str]:
        return list(dict.fromkeys(column for row in self.rows.values() for column in row))

    def as_json(self) -> dict[str, Any]:
        rows = {name: {column: asdict(cell) for column, cell in row.items()} for name, row in self.rows.items()}
        return {"title": self.title, "note": self.note, "rows": rows}

    def as_markdown(self) -> str:
        lines = [["", *self.columns]]
        lines += [[name, *(self._show(row.get(column)) for column in self.columns)] for name, row in self.rows.items()]
        widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
        lines.insert(1, ["-" * width for width in widths])
        grid = ("| " + " | ".join(map(str.ljust, line, widths)) + " |" for line in lines)
        return "\n".join([f"## {self.title}", "", self.note, "", *grid])

    def _show(self, cell: Estimate | None) -> str:
        if cell is None:
            return ""
        value, low, high = (
            f"{100 * number:.1f}" if self.percent else f"{number:.3f}".replace("0.", ".", 1 if abs(number) < 1 else 0)
            for number in (cell.value, cell.low, cell.high)
        )
        return f"{value} [{low}, {high}]"


def as_markdown(tables: Sequence[Table]) -> str:
    return "\n\n".join([*(table.as_markdown() for table in tables), "In brackets: 95% bootstrap intervals."])
