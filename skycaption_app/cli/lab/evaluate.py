"""`skycaption evaluate`."""

from collections.abc import Mapping
from dataclasses import replace
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from skycaption.errors import InvalidInputError
from skycaption_app.cli.lab import evaluate_changes, evaluate_describe, evaluate_ground, judging, options
from skycaption_app.cli.lab.evaluation_report import report_results
from skycaption_app.cli.lab.options import RecipeName
from skycaption_app.cli.options import Format, OutputFormat
from skycaption_app.export.outputs import is_same_file, spare_inputs
from skycaption_app.terminal import say

if TYPE_CHECKING:
    from skycaption_lab.data.collection import Sample
    from skycaption_lab.data.splits import Split

_WRITTEN = ("results.json", "results.md", "results.png", "split.json", "descriptions.jsonl")
_GROUND_HELP = "For --protocol ground, boxes as JSON Lines, COCO, YOLO or VOC, or masks. For changes, a pairs.jsonl."


class Protocol(StrEnum):
    MODEL = "model"
    GROUND = "ground"
    CHANGES = "changes"
    PAPER = "paper"
    PREPOSITIONS = "prepositions"
    DESCRIBE = "describe"


class Scored(StrEnum):
    TEST = "test"
    VAL = "val"
    ALL = "all"


def evaluate(
    data: Annotated[Path, typer.Argument(metavar="DATA", help=f"{options.DATA_HELP} {_GROUND_HELP}")],
    out: Annotated[Path, typer.Option(metavar="DIR", help="For the tables, plot and split.")] = Path("evaluation"),
    protocol: Annotated[
        Protocol,
        typer.Option(
            help="Score a model on captions, labelled ground or changes, repeat the paper, or measure describe."
        ),
    ] = Protocol.MODEL,
    model: Annotated[Path | None, typer.Option(metavar="DIR", help="The model to score. [default: ours]")] = None,
    on: Annotated[Scored | None, typer.Option(help="The images to score the model on. [default: test]")] = None,
    queries: Annotated[
        Path | None, typer.Option(metavar="FILE", help="JSON Lines of 'query' and 'classes'. [default: class names]")
    ] = None,
    recipe: Annotated[RecipeName | None, typer.Option(help="The paper's protocol for this recipe alone.")] = None,
    glove: options.Glove = None,
    split_file: Annotated[
        Path | None,
        typer.Option(
            "--split", metavar="FILE|NAME", help="A saved split.json. ground, changes: train, val, test or all."
        ),
    ] = None,
    tile: evaluate_ground.Tile = None,
    absent: evaluate_ground.Absent = None,
    partly_labelled: evaluate_ground.PartlyLabelled = None,
    cover: evaluate_ground.Cover = None,
    closer: evaluate_ground.Closer = False,
    ways: evaluate_ground.Ways = None,
    texts: evaluate_changes.Texts = None,
    group_by: options.GroupBy = None,
    max_queries: Annotated[
        int | None, typer.Option(min=1, metavar="N", help="Take queries from this many images, picked at random.")
    ] = None,
    images: options.Images = None,
    features: Annotated[Path | None, typer.Option(metavar="FILE", help=options.FEATURES_HELP)] = None,
    judge: judging.Judge = False,
    seed: options.Seed = 0,
    cache: options.Cache = None,
    device: options.Device = None,
    output: OutputFormat = Format.TABLE,
) -> None:
    """Measure captions and search on a captioned or labelled data set, beside the baselines."""
    if judge:
        return judging.judge(data, seed, output)
    for name in _WRITTEN:
        spare_inputs(out / name, [data, queries, absent, features], "--out")
    if protocol is not Protocol.CHANGES:
        _refuse({"--text": texts}, protocol)
    if protocol in (Protocol.GROUND, Protocol.CHANGES):
        _refuse({"--recipe": recipe, "--glove": glove, "--group-by": group_by, "--features": features}, protocol)
        _refuse({"--max-queries": max_queries}, protocol)
        if on and split_file:
            raise typer.BadParameter("Give --split or --on, not both.")
    if protocol is Protocol.CHANGES:
        _refuse({"--queries": queries, "--absent": absent, "--partly-labelled": partly_labelled}, protocol)
        _refuse({"--cover": cover, "--closer": closer or None, "--find": ways}, protocol)
        named = str(split_file) if split_file else on
        pairs = evaluate_changes.ChangesOptions(data, images, named, model, tile, texts or [], cache, device)
        return evaluate_changes.evaluate_changes(pairs, out, output)
    if protocol is Protocol.GROUND:
        given = evaluate_ground.GroundOptions(
            data=data,
            images=images,
            split=str(split_file) if split_file else on,
            model=model,
            tile=tile,
            queries=queries,
            absent=absent,
            partly_labelled=partly_labelled or (),
            cover=cover,
            closer=closer,
            ways=ways or (),
            cache=cache,
            device=device,
        )
        return evaluate_ground.evaluate_ground(given, out, output)
    _refuse({"--tile": tile, "--absent": absent, "--partly-labelled": partly_labelled, "--cover": cover}, protocol)
    _refuse({"--closer": closer or None, "--find": ways}, protocol)
    if judging.is_judgments(data):
        return judging.sum_up(data, output)
    if protocol in (Protocol.PREPOSITIONS, Protocol.DESCRIBE):
        others: dict[str, object] = {"--queries": queries, "--recipe": recipe, "--glove": glove, "--split": split_file}
        others |= {"--images": images, "--group-by": group_by, "--max-queries": max_queries, "--features": features}
        if protocol is Protocol.PREPOSITIONS:
            _refuse(others | {"--model": model, "--on": on}, protocol)
            evaluate_describe.evaluate_prepositions(data, out, seed, cache, output)
        else:
            _refuse(others, protocol)
            evaluate_describe.evaluate_describe(data, out, model, on, seed, cache, device, output)
        return None
    is_paper = protocol is Protocol.PAPER
    unused = (
        {"--model": model, "--on": on, "--queries": queries} if is_paper else {"--recipe": recipe, "--glove": glove}
    )
    _refuse(unused, protocol)
    if glove and recipe is RecipeName.DEFAULT:
        raise typer.BadParameter("Only the paper's recipe uses it.", param_hint="--glove")

    from skycaption.model import DEFAULT_MODEL, ModelFolder
    from skycaption_lab.data.collection import load_collection
    from skycaption_lab.data.splits import split_as_json

    collection = load_collection(data, images, group_by)
    folder = None if is_paper else ModelFolder.open(model or DEFAULT_MODEL)
    split = _choose_split(collection.samples, is_paper, split_file, seed)
    rows = {Scored.VAL: split.val, Scored.ALL: range(len(collection.samples))}.get(on or Scored.TEST, split.test)
    if len(rows) < 2 or (is_paper and (len(split.train) < 2 or not split.val)):
        raise InvalidInputError(f"The split leaves too few images. Mark more of them as '{on or Scored.TEST}'.")
    out.mkdir(parents=True, exist_ok=True)
    if not (split_file and is_same_file(split_file, out / "split.json")):
        (out / "split.json").write_text(split_as_json(split, collection.samples), encoding="utf-8")

    from skycaption_lab.data.features import Features
    from skycaption_lab.evaluation.run import Evaluation
    from skycaption_lab.progress import shown_stages
    from skycaption_lab.training.recipes import RECIPES

    facts: dict[str, object] = {"data": str(collection.path), "protocol": protocol, "seed": seed, "images": len(rows)}
    if features and folder and not options.vectors_suffice(folder.config, searching=True):
        features = None
    with shown_stages() as stages:
        evaluation = Evaluation(collection, Features(cache, stages, device), features, stages, max_queries, seed)
        if folder:
            tables = evaluation.score(folder, rows, queries)
            facts |= {"model": folder.name, "fingerprint": folder.fingerprint}
        else:
            names = [recipe] if recipe else [RecipeName.PAPER, RecipeName.DEFAULT]
            recipes = [replace(RECIPES[name], seed=seed) for name in names]
            if features:
                recipes = [each.without_textures() for each in recipes]
            tables = evaluation.paper_protocol(recipes, split, glove, out)
    report_results(tables, facts, out, output, "results.md, results.json, results.png and split.json")
    return None


def _refuse(unused: Mapping[str, object], protocol: Protocol) -> None:
    if name := next((name for name, value in unused.items() if value), None):
        raise typer.BadParameter(f"It has no meaning with --protocol {protocol}.", param_hint=name)


def _choose_split(samples: "list[Sample]", is_paper: bool, saved: Path | None, seed: int) -> "Split":
    from skycaption_lab.data.splits import Split, given_split, random_split, read_split

    if saved:
        return read_split(saved, samples)
    if is_paper:
        return random_split(samples, seed)
    if any(sample.record.split in (None, "train") for sample in samples) and any(s.record.split for s in samples):
        return given_split(samples, seed)
    if not any(sample.record.split for sample in samples):
        say("No image is marked as 'test', so all are scored. The figures flatter a model that was trained on them.")
    val = [row for row, sample in enumerate(samples) if sample.record.split == "val"]
    return Split([], val, sorted(set(range(len(samples))) - set(val)))
