"""A reader of the tutorial, who types the page's commands and answers from what the demo drew."""

import csv
import shlex
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from pathlib import Path

import geopandas
import pytest
import rasterio
import shapely

from tests.support.processes import Background
from tests.support.snippets import snippets

_BY_EYE = 8
"""In pixels. No reader can tell on which side of a square's frame a middle lies, if it is nearer than this."""


def follow(skycaption: Callable[[list[str]], str], shell: pytest.MonkeyPatch) -> Iterator[tuple[str, str]]:
    """Starts in the working folder, and gives each command with what it printed."""
    lines = "".join(snippets("tutorial.md", "console")).splitlines()
    with ExitStack() as running:
        for command in (line.removeprefix("$ ") for line in lines if line.startswith("$ ")):
            match shlex.split(command):
                case ["cd", folder]:
                    shell.chdir(folder)
                    yield command, ""
                case ["export", setting]:
                    shell.setenv(*setting.split("="))
                    # The commands find it by themselves, and so the models load only once.
                    running.enter_context(Background("serve", "--listen", "127.0.0.1:0", "--http", "off")).ready()
                    yield command, ""
                case ["skycaption", *arguments]:
                    if "--marks" in arguments:
                        _ANSWERING[arguments[arguments.index("--marks") + 1]]()
                    yield command, skycaption(arguments)
                case _:
                    raise AssertionError(f"The reader cannot run {command!r}.")


def rows_of(name: str) -> list[dict[str, str]]:
    with Path(name).open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def _mark_the_list() -> None:
    rows = rows_of("pools.csv")
    right = _right(rows)
    _save("marks.csv", [row | {"answer": "yes" if row in right[:3] else "" if row in right else "no"} for row in rows])


def _check_the_squares() -> None:
    rows = rows_of("check.csv")
    squares, things = ([row for row in rows if row["kind"] == kind] for kind in ("square", "thing"))
    right = _right(things)
    checked = [row | {"answer": "checked" if row in squares else "" if row in right else "no"} for row in rows]
    missed = [pool for pool in _pools() if not any(pool.contains(_place(row)) for row in right)]
    for square in squares:
        across, down, width, height = (float(square[name]) for name in ("x", "y", "width", "height"))
        for pool in missed:
            x, y = ~_grid(square) @ pool.centroid.coords[0]
            if abs(x - across) <= width / 2 - _BY_EYE and abs(y - down) <= height / 2 - _BY_EYE:
                checked.append({"answer": "yes", "source": square["source"], "x": f"{x:.0f}", "y": f"{y:.0f}"})
    _save("check.csv", checked)


_ANSWERING = {"marks.csv": _mark_the_list, "check.csv": _check_the_squares}


def _right(things: list[dict[str, str]]) -> list[dict[str, str]]:
    """The first thing on each pool."""
    firsts = [next((row for row in things if pool.contains(_place(row))), None) for pool in _pools()]
    return [row for row in things if row in firsts]


def _pools() -> list[shapely.Polygon]:
    return list(geopandas.read_file("true_pools.gpkg").geometry)


def _place(row: dict[str, str]) -> shapely.Point:
    return shapely.Point(_grid(row) @ (float(row["x"]), float(row["y"])))


def _grid(row: dict[str, str]) -> rasterio.Affine:
    with rasterio.open(row["source"]) as sheet:
        return sheet.transform


def _save(name: str, rows: list[dict[str, str]]) -> None:
    with Path(name).open("w", encoding="utf-8", newline="") as file:
        writer = csv.DictWriter(file, list(rows[0]))
        writer.writeheader()
        writer.writerows(rows)
