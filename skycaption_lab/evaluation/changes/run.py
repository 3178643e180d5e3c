"""Indexing labelled pairs, asking the archive what changed in each, and scoring that beside the pixel difference."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from statistics import median_low
from typing import Any, Self

from skycaption import Client, limits
from skycaption.errors import InvalidInputError
from skycaption.imagery import Tiling
from skycaption.imagery.types import MAX_TILE_SIDE
from skycaption.ingest.report import Progress
from skycaption.model.progress import Report
from skycaption.modes import Shape
from skycaption_lab.data.pairs import Pair
from skycaption_lab.evaluation.changes import tallies
from skycaption_lab.evaluation.changes.figures import chosen_steps, figures
from skycaption_lab.evaluation.changes.tallies import Tally
from skycaption_lab.evaluation.tables import Estimate, Table

# The finest that `index` cuts by itself.
_DEFAULT_TILE = "224px"
_PIXELS, _EVENED, _NO_WORDS = "pixel difference", "pixel difference, colours evened", "no words"


@dataclass(frozen=True, slots=True)
class Trial:
    """One set's pairs. Thresholds are chosen on the `others`, or if there are none by leaving one of `scored` out."""

    name: str
    text: str | None
    scored: list[Pair]
    others: list[Pair]

    @classmethod
    def of(cls, name: str, text: str | None, pairs: Sequence[Pair], split: str) -> Self:
        own = [pair for pair in pairs if pair.set == name]
        scored = [pair for pair in own if split in ("all", pair.split)]
        others = [pair for pair in own if pair.split == "val" and pair not in scored]
        if len(scored) == 1 and not others:
            raise InvalidInputError(
                f"The set '{name}' has one pair, and a threshold must be chosen on others. Add one."
            )
        return cls(name, text, scored, others)

    @property
    def pairs(self) -> list[Pair]:
        return self.scored + self.others


def tilings(trials: Sequence[Trial], tile: str | None) -> dict[Tiling, list[Pair]]:
    """It reads every picture and mask, so that a bad one is met before the long work."""
    by_tiling: dict[Tiling, list[Pair]] = defaultdict(list)
    for pair in (pair for trial in trials for pair in trial.pairs):
        side = max(pair.changed(pair.pictures()[1].shape).shape)
        by_tiling[Tiling(tile or ("whole" if side <= MAX_TILE_SIDE else _DEFAULT_TILE))].append(pair)
    return by_tiling


def index_pairs(client: Client, pairs: Sequence[Pair], tiling: Tiling, progress: Progress) -> None:
    paths = list(dict.fromkeys(path for pair in pairs for path in (pair.before, pair.after)))
    for skipped in client.index(paths, tiling=tiling, progress=progress).skipped:
        raise InvalidInputError(f"Cannot read {skipped.source}: {skipped.reason}. Mend it, or take it off the list.")


def score(client: Client, trial: Trial, report: Report) -> tuple[list[Table], dict[str, Any]]:
    """The tables, and their plain values by method."""
    texts = ({f'"{trial.text}"': trial.text} if trial.text else {}) | {_NO_WORDS: None}
    found: dict[str, list[Tally]] = defaultdict(list)
    for done, pair in enumerate(trial.pairs, 1):
        before, after = pair.pictures()
        mask = pair.changed(after.shape)
        for name, text in texts.items():
            found[name].append(tallies.by_changes(client, pair, text, mask))
        for name in (_PIXELS, _EVENED):
            found[name].append(tallies.by_pixels(before, after, mask, evened=name == _EVENED))
        report(done, len(trial.pairs), "")

    rows, thresholds, count = {}, {}, len(trial.scored)
    for name, own in found.items():
        steps = chosen_steps(own[:count], own[count:])
        rows[name] = figures(own[:count], steps)
        scale = {_PIXELS: tallies.PIXEL_DISTANCES, _EVENED: tallies.EVENED_DISTANCES}.get(name, tallies.MATCHES)
        thresholds[name] = scale[median_low(steps)]
        if name in texts:
            default = f"{name}, at the default match"
            rows[default] = figures(own[:count], [tallies.MATCHES.index(limits.DEFAULT_MATCH)] * count)
            thresholds[default] = limits.DEFAULT_MATCH
    chosen = f"on its {len(trial.others):,} 'val' pairs" if trial.others else "for each pair on all the others"
    matches = ", and ".join(f"{thresholds[name]:g} with {name}" for name in texts)
    note = (
        f"{count:,} pairs, in cells of {tallies.CELL_PIXELS} px. Thresholds are chosen {chosen}: --min-match {matches}."
    )
    values = {name: _values(row) | {"threshold": thresholds[name]} for name, row in rows.items()}
    tables = [Table(f"Change in {trial.name}", note, rows)]
    if trial.text:
        tables.append(_objects(client, trial))
        values |= {name: _values(row) for name, row in tables[-1].rows.items()}
    return tables, values


def _objects(client: Client, trial: Trial) -> Table:
    rows, count = {}, len(trial.scored)
    masks = [pair.changed(pair.pictures()[1].shape) for pair in trial.scored]
    for shape in Shape:
        ask = partial(client.changes, trial.text, mixed_colours=True, shape=shape)
        found = [
            tallies.by_object(ask(before=pair.before, after=pair.after), mask)
            for pair, mask in zip(trial.scored, masks, strict=True)
        ]
        outlined = {"Outlined F1": figures(found, [1] * count)["Cell F1"]}
        rows[f'"{trial.text}" as {shape}'] = figures(found, [0] * count, "Object") | outlined
    note = "At the default match, one change for each part of a mask. Outlined also asks for an IoU of 0.5."
    return Table(f"Objects in {trial.name}", note, rows, plotted=False)


def _values(row: Mapping[str, Estimate]) -> dict[str, float]:
    return {key.lower().replace(" ", "_"): cell.value for key, cell in row.items()}
