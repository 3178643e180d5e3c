"""The measures as tables, with intervals from drawing whole scenes again, as the tiles of a scene are alike."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from skycaption.modes import Mode
from skycaption_lab.evaluation.ground.cover import CoverTally
from skycaption_lab.evaluation.ground.objects import Counts, Ranking, best_cut_off
from skycaption_lab.evaluation.ground.queries import CLASS_NAMES
from skycaption_lab.evaluation.ground.run import Answers
from skycaption_lab.evaluation.ground.things import MEASURES, Points
from skycaption_lab.evaluation.tables import Estimate, Table

_Row: TypeAlias = dict[str, Estimate | None]

_RESAMPLES = 500
_HEADINGS = {
    "tile_map": "Tile mAP",
    "tile_ap": "Tile AP",
    "pointing": "Pointing",
    "tile_f1": "Tile F1",
    "best_f1": "Best F1",
    "present": "Present",
    "absent": "Absent",
    "precision": "Precision",
    "recall": "Recall",
    "object_map": "Object mAP",
    "object_ap": "Object AP",
    "count_error": "Count error",
    "f1": "F1",
    "box_ap": "Box AP",
    "outline_iou": "Outline IoU",
}
_SEARCH_NOTE = (
    "Means over {count} queries. Pointing: the best spot is on the object. Tile F1 takes tiles whose match is 0.5 or "
    "more, and Best F1 the one cut-off that suits these labels best. Present: the best hit is not 'nothing close'."
)
_FIND_NOTE = (
    "Means over the classes. A point is right if it lies in an object's box, grown by 12 px, that no better one took. "
    "A box is right from an IoU of 0.5. All but the APs are at the default cut-off."
)
_COVER_NOTE = (
    "Precision: of the kinds that a tile's first caption names, those on 2% of its mask. "
    "Recall: of the kinds on 25% of its mask, those named."
)


def search_figures(answers: Mapping[Mode, Answers], scenes: int) -> tuple[list[Table], dict[str, Any]]:
    """The tables, and their plain values by kind of wording and mode."""
    draws = _draws(scenes)
    means: dict[str, dict[str, _Row]] = {}
    singles: dict[str, dict[str, dict[str, _Row]]] = {}
    for mode, found in answers.items():
        for kind in dict.fromkeys(wording.kind for wording in found.rankings):
            rankings = {wording.text: each for wording, each in found.rankings.items() if wording.kind == kind}
            mean, each = _score(rankings, draws)
            if kind == CLASS_NAMES:
                mean["absent"] = Estimate.of(list(found.absent.values())) if found.absent else None
            means.setdefault(kind, {})[mode], singles.setdefault(kind, {})[mode] = mean, each
    tables = []
    for kind, modes in singles.items():
        note = _SEARCH_NOTE.format(count=len(next(iter(modes.values()))))
        if kind == CLASS_NAMES and (absent := len(next(iter(answers.values())).absent)):
            note += f" Absent: it is, for {absent} queries for what is not there."
        tables.append(_table(f"Search by {kind}", note, means[kind]))
    for kind, modes in singles.items():
        tables += [_table(f"{mode}, by {kind}", "Each query.", rows, plotted=False) for mode, rows in modes.items()]
    values = {
        kind: {
            mode: _values(means[kind][mode]) | {"queries": {text: _values(row) for text, row in rows.items()}}
            for mode, rows in modes.items()
        }
        for kind, modes in singles.items()
    }
    return tables, values


def find_figures(found: Mapping[str, Mapping[str, Points]], scenes: int) -> tuple[list[Table], dict[str, Any]]:
    """The tables, and their plain values by the way of finding."""
    draws, means, tables, values = _draws(scenes), {}, [], {}
    for way, classes in found.items():
        measured = {text: [own.measures(draw) for draw in draws] for text, own in classes.items()}
        rows: dict[str, _Row] = {text: {} for text in classes}
        mean: _Row = {}
        for name in MEASURES if classes else ():
            figures = [[each[name] for each in own] for own in measured.values()]
            for row, by_draw in zip(rows.values(), figures, strict=True):
                row[name] = _estimate(by_draw)
            mean["object_map" if name == "object_ap" else name] = _estimate(_mean(figures))
        if classes:
            means[way] = mean
            tables.append(_table(f"Find by {way}", "Each class.", rows, plotted=False))
            values[way] = _values(mean) | {"queries": {text: _values(row) for text, row in rows.items()}}
    return [_table("Find", _FIND_NOTE, means), *tables] if means else [], values


def cover_figures(tally: CoverTally) -> tuple[Table, dict[str, Any]]:
    draws = _draws(len(tally.named))

    def row(columns: slice) -> _Row:
        def share(part: NDArray[np.float64], whole: NDArray[np.float64]) -> Estimate | None:
            with np.errstate(invalid="ignore"):
                return _estimate((draws @ part[:, columns]).sum(1) / (draws @ whole[:, columns]).sum(1))

        return {
            "precision": share(tally.named_truly, tally.named),
            "recall": share(tally.expected_and_named, tally.expected),
        }

    whole, kinds = row(slice(None)), {kind: row(slice(at, at + 1)) for at, kind in enumerate(tally.kinds)}
    values = _values(whole) | {"kinds": {kind: _values(each) for kind, each in kinds.items()}}
    return _table("Cover in first captions", _COVER_NOTE, {"all kinds": whole} | kinds), values


def _score(rankings: Mapping[str, Ranking], draws: NDArray[np.float64]) -> tuple[_Row, dict[str, _Row]]:
    cut_off = best_cut_off(list(rankings.values()))
    drawn: dict[str, dict[str, list[float]]] = {}
    for text, ranking in rankings.items():
        measures: dict[str, Callable[[Counts], float]] = {
            "tile_ap": ranking.average_precision,
            "pointing": ranking.pointing,
            "tile_f1": ranking.f1,
            "best_f1": partial(ranking.f1_above, cut_off),
        }
        drawn[text] = {name: list(map(measure, draws)) for name, measure in measures.items()}
    mean: _Row = {}
    for name in measures:
        mean["tile_map" if name == "tile_ap" else name] = _estimate(_mean([each[name] for each in drawn.values()]))
    mean["present"] = Estimate.of([ranking.found for ranking in rankings.values()])
    rows = {text: {name: _estimate(figures) for name, figures in each.items()} for text, each in drawn.items()}
    for text, ranking in rankings.items():
        rows[text]["present"] = Estimate.of([ranking.found])
    return mean, rows


def _mean(rows: ArrayLike) -> NDArray[np.float64]:
    """Of each draw. One that has no object of a class takes the mean of the other classes."""
    means: NDArray[np.float64] = np.ma.masked_invalid(rows).mean(0).filled(np.nan)
    return means


def _draws(scenes: int) -> NDArray[np.float64]:
    """How often each scene counts in each draw. The first draw is the data as it is."""
    drawn = np.random.default_rng(0).multinomial(scenes, np.full(scenes, 1 / scenes), _RESAMPLES)
    return np.vstack([np.ones(scenes), drawn])


def _estimate(by_draw: ArrayLike) -> Estimate | None:
    figures = np.asarray(by_draw, dtype=np.float64)
    if np.isnan(figures[0]):
        return None
    return Estimate(float(figures[0]), *map(float, np.nanquantile(figures, [0.025, 0.975])))


def _values(row: _Row) -> dict[str, Any]:
    return {name: cell and cell.value for name, cell in row.items()}


def _table(title: str, note: str, rows: Mapping[str, _Row], *, plotted: bool = True) -> Table:
    shown = {name: {_HEADINGS[key]: cell for key, cell in row.items() if cell} for name, row in rows.items()}
    shown = {name: row for name, row in shown.items() if row}
    return Table(title, note, shown, plotted=plotted and bool(shown))
