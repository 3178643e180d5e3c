"""One picture of an evaluation: a panel for each table."""

import math
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from skycaption_lab.evaluation.tables import Table


def draw(tables: Sequence[Table], path: Path) -> None:
    across = min(2, len(tables))
    down = math.ceil(len(tables) / across)
    figure = Figure(figsize=(8 * across, 3.6 * down), layout="constrained")
    names = list(dict.fromkeys(name for table in tables for name in table.rows))
    for number, table in enumerate(tables, start=1):
        _panel(figure.add_subplot(down, across, number), table, names)
    figure.savefig(path, dpi=90)


def _panel(axes: Axes, table: Table, names: list[str]) -> None:
    """A row has one colour in all panels, by its place among `names`."""
    columns, scale = table.columns, 100 if table.percent else 1
    for place, (name, row) in enumerate(table.rows.items()):
        shift = (place - (len(table.rows) - 1) / 2) * (0.03 if table.curve else 0.1)
        across = [columns.index(column) + shift for column in row]
        value, low, high = scale * np.array([(cell.value, cell.low, cell.high) for cell in row.values()]).T
        colour = colormaps["tab10"](names.index(name) % 10)
        axes.vlines(across, low, high, color=colour, linewidth=1)
        axes.plot(across, value, "o-" if table.curve else "o", color=colour, markersize=4, label=name)
    axes.set_xticks(range(len(columns)), columns, fontsize=9)
    axes.set_xlim(-0.5, len(columns) - 0.5)
    axes.set_ylabel("times 100" if table.percent else "")
    axes.set_title(table.title, loc="left")
    axes.grid(axis="y", alpha=0.3)
    axes.spines[["top", "right"]].set_visible(False)
    axes.legend(loc="center left", bbox_to_anchor=(1, 0.5), frameon=False, fontsize=9)
