"""`skycaption evaluate --protocol ground`."""

import hashlib
import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from skycaption.errors import InvalidInputError
from skycaption.modes import Mode
from skycaption_app.cli import options
from skycaption_app.cli.lab.evaluation_report import report_results
from skycaption_app.terminal import counted, say

if TYPE_CHECKING:
    from skycaption import Client
    from skycaption_lab.evaluation.ground.scenes import Scene

_ABSENT_FOUND = 20
_SPLITS = ("train", "val", "test", "all")

Tile = Annotated[
    str | None, typer.Option(metavar="SIZE", help="The tiles' size. [default: ground as for 'index', changes 224px]")
]
Absent = Annotated[
    Path | None, typer.Option(metavar="FILE", help="ground: queries for what is not there, one a line. [default: ours]")
]
PartlyLabelled = Annotated[
    list[str] | None,
    typer.Option(metavar="CLASS", help="ground: score this class only in scenes with a label of it. Repeatable."),
]
Cover = Annotated[
    list[str] | None, typer.Option(metavar="VALUE=KIND", help="ground: what a value in the masks means. Repeatable.")
]
Closer = Annotated[bool, typer.Option("--closer", help="ground: score 'find --closer', which always reads the files.")]
Ways = Annotated[
    list[str] | None,
    typer.Option(
        "--find", metavar="WAY", help="ground: words, first, five, ten, thirty or absent. Repeatable. [default: all]"
    ),
]


@dataclass(frozen=True, slots=True, kw_only=True)
class GroundOptions:
    data: Path
    images: Path | None
    split: str | None
    model: Path | None
    tile: str | None
    queries: Path | None
    absent: Path | None
    partly_labelled: Sequence[str]
    cover: list[str] | None
    closer: bool
    ways: Sequence[str]
    cache: Path | None
    device: str | None


def evaluate_ground(given: GroundOptions, out: Path, output: options.Format) -> None:
    from gateway.describe.providers.vectors import cache_folder
    from skycaption.imagery import Tiling
    from skycaption.model import DEFAULT_MODEL, ModelFolder
    from skycaption_app.cli.progress import IndexProgress
    from skycaption_lab.evaluation.ground import figures, finding, queries, run
    from skycaption_lab.evaluation.ground.cover import CoverTally, Legend
    from skycaption_lab.evaluation.ground.labels import read_scenes
    from skycaption_lab.progress import shown_stages

    # All that the user gave is checked first, as indexing can take long.
    tiling, legend = Tiling(given.tile), Legend.of(options.pairs(given.cover, "--cover"))
    model = ModelFolder.open(given.model or DEFAULT_MODEL)
    everything = read_scenes(given.data, given.images)
    split, scenes = _choose(everything, given.split)
    classes = {box.label for scene in everything for box in scene.boxes or ()}
    wordings = queries.class_names(classes) + (queries.read_wordings(given.queries, classes) if given.queries else [])
    absent = queries.read_absent(given.absent or queries.ABSENT, wordings)
    try:
        partly = {queries.named_class(name, classes) for name in given.partly_labelled}
    except InvalidInputError as error:
        raise typer.BadParameter(str(error), param_hint="--partly-labelled") from None
    if unknown := set(given.ways) - {"absent", *(name.split()[0] for name in finding.WAYS)}:
        raise typer.BadParameter(
            f"{min(unknown)!r} is not words, first, five, ten, thirty or absent.", param_hint="--find"
        )
    ways = {name: way for name, way in finding.WAYS.items() if name.split()[0] in given.ways or not given.ways}
    lacking = absent[:_ABSENT_FOUND] if "absent" in given.ways or not given.ways else []
    masked = [scene for scene in scenes if scene.mask]
    for scene in masked:
        legend.read(scene)
    out.mkdir(parents=True, exist_ok=True)

    key = os.fsencode(f"{given.data.resolve()};{split};{tiling.size};{model.fingerprint}")
    archive = cache_folder(given.cache).absolute() / "ground" / hashlib.sha256(key).hexdigest()[:16]
    facts: dict[str, Any] = {"data": str(given.data), "protocol": "ground", "split": split, "tile": tiling.size}
    facts |= {"model": model.name, "fingerprint": model.fingerprint, "archive": str(archive), "scenes": len(scenes)}
    with own_archive(archive, model.path, given.device) as client:
        with IndexProgress() as progress:
            run.index_scenes(client, scenes, tiling, progress)
        facts["tiles"] = client.status().items
        say(f"Scoring {counted(facts['tiles'], 'tile')} of {counted(len(scenes), 'scene')}, kept in {archive}")
        # A model that ranks by words alone has no vector for a sentence.
        modes = [Mode.WMD] if model.default_mode is Mode.WMD else [Mode.HYBRID, Mode.VISUAL, Mode.WMD]
        with shown_stages() as stages:
            answers = {
                mode: run.ask(client, mode, scenes, wordings, absent, partly, stages(f"Searching in {mode} mode"))
                for mode in (modes if any(scene.boxes for scene in scenes) else ())
            }
            found = finding.Found({}, {})
            if model.config.ground and answers:
                lessons = [
                    scene for scene in everything if scene.split in ("train", "val") and scene not in scenes
                ] or scenes
                named = queries.class_names(classes)
                found = finding.find_things(
                    client, ways, scenes, lessons, named, lacking, partly, stages, closer=given.closer
                )
        tally = CoverTally.of(masked, client.items(), legend) if masked else None

    tables, facts["search"] = figures.search_figures(answers, len(scenes))
    find_tables, facts["find"] = figures.find_figures(found.points, len(scenes))
    tables += find_tables
    facts["absent"] = {mode: each.absent for mode, each in answers.items()}
    facts["false_things"] = found.absent
    if found.absent:
        mean = sum(found.absent.values()) / len(found.absent)
        say(f"For a word that is absent, 'find' lists {mean:.1f} things on average.")
    facts["cover"] = None
    if tally:
        table, facts["cover"] = figures.cover_figures(tally)
        tables.append(table)
    if not any(table.rows for table in tables):
        raise InvalidInputError("No tile holds half of an object, or any known cover. Give a larger --tile.")
    scored = {name for each in answers.values() for wording in each.rankings for name in wording.classes}
    if unscored := sorted(classes - scored):
        say(f"Not scored, as no tile holds half of one: {', '.join(unscored)}.")
    report_results(tables, facts, out, output, "results.md, results.json and results.png")


def _choose(scenes: "list[Scene]", split: str | None) -> "tuple[str, list[Scene]]":
    marked = sorted({scene.split for scene in scenes if scene.split})
    split = split or ("test" if marked else "all")
    if split not in _SPLITS:
        raise typer.BadParameter(f"With --protocol ground it is one of {', '.join(_SPLITS)}.", param_hint="--split")
    chosen = [scene for scene in scenes if split in ("all", scene.split)]
    if not any(scene.boxes or scene.mask for scene in chosen):
        others = " or ".join(name for name in [*marked, "all"] if name != split)
        raise InvalidInputError(f"No labelled scene is in the split '{split}'. Give --split {others}.")
    return split, chosen


@contextmanager
def own_archive(folder: Path, model: Path, device: str | None) -> "Iterator[Client]":
    """That very folder, and never a database that the environment names."""
    from skycaption.client.client import Client
    from skycaption_app.launcher.stack import Stack

    stack = Stack(archive=folder, model=model, device=device, database_url="")
    with stack, Client(stack.start_all()) as client:
        client.archive = folder
        yield client
