"""`skycaption evaluate --protocol changes`."""

import hashlib
import os
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

import typer

from skycaption.errors import InvalidInputError
from skycaption_app.cli import options
from skycaption_app.cli.lab.evaluate_ground import own_archive
from skycaption_app.cli.lab.evaluation_report import report_results
from skycaption_app.terminal import counted, say

# Public sets whose masks mark one kind of thing only.
_MARKED = {"levir": "building"}

Texts = Annotated[
    list[str] | None,
    typer.Option("--text", metavar="[SET=]WORDS", help="changes: what the masks mark, if not all change. Repeatable."),
]


@dataclass(frozen=True, slots=True)
class ChangesOptions:
    data: Path
    images: Path | None
    split: str | None
    model: Path | None
    tile: str | None
    texts: list[str]
    cache: Path | None
    device: str | None


def evaluate_changes(given: ChangesOptions, out: Path, output: options.Format) -> None:
    from gateway.describe.providers.vectors import cache_folder
    from skycaption.model import DEFAULT_MODEL, ModelFolder
    from skycaption_app.cli.progress import IndexProgress
    from skycaption_lab.data.pairs import read_pairs
    from skycaption_lab.evaluation.changes import run
    from skycaption_lab.progress import shown_stages

    # All that the user gave is checked first, as indexing can take long.
    model, pairs = ModelFolder.open(given.model or DEFAULT_MODEL), read_pairs(given.data, given.images)
    if not model.config.ground:
        raise InvalidInputError(f"The model '{model.name}' keeps no cells, so it cannot compare dates. Name another.")
    marked = sorted({pair.split for pair in pairs if pair.split})
    split = given.split or ("test" if marked else "all")
    texts = _texts(given.texts, list(dict.fromkeys(pair.set for pair in pairs)))
    trials = [trial for name, text in texts.items() if (trial := run.Trial.of(name, text, pairs, split)).scored]
    if not trials:
        raise InvalidInputError(f"No pair is in the split '{split}'. Give --split {' or '.join([*marked, 'all'])}.")
    tilings = run.tilings(trials, given.tile)
    out.mkdir(parents=True, exist_ok=True)

    key = os.fsencode(f"{given.data.resolve()};{given.tile};{model.fingerprint}")
    archive = cache_folder(given.cache).absolute() / "changes" / hashlib.sha256(key).hexdigest()[:16]
    facts: dict[str, Any] = {"data": str(given.data), "protocol": "changes", "split": split, "tile": given.tile}
    facts |= {"model": model.name, "fingerprint": model.fingerprint, "archive": str(archive)}
    with own_archive(archive, model.path, given.device) as client:
        for tiling, own in tilings.items():
            with IndexProgress() as progress:
                run.index_pairs(client, own, tiling, progress)
        say(f"Scoring {counted(sum(len(trial.scored) for trial in trials), 'pair')}, kept in {archive}")
        with shown_stages() as stages:
            scores = {trial.name: run.score(client, trial, stages(f"Comparing {trial.name}")) for trial in trials}
    facts["changes"] = {name: values for name, (_, values) in scores.items()}
    tables = [table for own, _ in scores.values() for table in own]
    report_results(tables, facts, out, output, "results.md, results.json and results.png")


def _texts(given: list[str], sets: list[str]) -> dict[str, str | None]:
    texts = {name: _MARKED.get(name) for name in sets}
    for each in given:
        name, _, words = each.rpartition("=")
        if name and name.strip().lower() not in texts:
            raise typer.BadParameter(f"There is no set {name!r}. Name one of {', '.join(sets)}.", param_hint="--text")
        texts |= dict.fromkeys([name.strip().lower()] if name else sets, words.strip() or None)
    return texts
