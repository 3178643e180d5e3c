"""`skycaption evaluate --protocol prepositions` and `--protocol describe`."""

import json
from pathlib import Path
from typing import TYPE_CHECKING

from skycaption.errors import InvalidInputError
from skycaption_app.cli.lab.evaluation_report import report_results
from skycaption_app.cli.options import Format

if TYPE_CHECKING:
    from captioner_svc.relations.prepositions import Predictor

# DETR learnt from COCO's training images, so they are fit only for choosing settings.
_SPLITS = {"test": ("val2017", "test"), "val": ("train2017", "val")}


def evaluate_prepositions(data: Path, out: Path, seed: int, cache: Path | None, output: Format) -> None:
    from skycaption_lab.data.features import Features
    from skycaption_lab.evaluation.describing.prepositions import evaluate
    from skycaption_lab.progress import shown_stages

    out.mkdir(parents=True, exist_ok=True)
    with shown_stages() as stages:
        tables = evaluate(data, _predictor(), Features(cache, stages), stages, seed)
    report_results(tables, {"data": str(data), "protocol": "prepositions", "seed": seed}, out, output)


def evaluate_describe(
    data: Path,
    out: Path,
    model: Path | None,
    on: str | None,
    seed: int,
    cache: Path | None,
    device: str | None,
    output: Format,
) -> None:
    """`data` holds the captioned photos, and a folder named "pages" beside it the real pages."""
    from gateway.describe.providers.vectors import VectorCache, cache_folder
    from skycaption.model import DEFAULT_MODEL, ModelFolder
    from skycaption_lab.evaluation.describing import captions, meteor
    from skycaption_lab.evaluation.describing.data import CaptionsRow, PageRow, PhotoRow, read_rows
    from skycaption_lab.evaluation.describing.engine import CachedEngine
    from skycaption_lab.evaluation.describing.extraction import score_extraction
    from skycaption_lab.progress import shown_stages

    pages_folder = data.resolve().parent / "pages"
    photos, articles = read_rows(data, "captions", PhotoRow), read_rows(pages_folder, "pages", PageRow)
    others = read_rows(data, "val2017_captions", CaptionsRow) if any(data.glob("val2017_captions.jsonl*")) else []
    splits = _SPLITS.get(on or "test")
    asked = [row for row in photos if splits is None or row.split in splits]
    if len(asked) < 2:
        raise InvalidInputError(f"Fewer than two photos are in the split '{on or 'test'}'. Use --on all.")
    folder, cache = ModelFolder.open(model or DEFAULT_MODEL), cache_folder(cache)
    engine, vectors = CachedEngine(folder, _predictor(), cache, device), VectorCache(cache, folder.config.backbone)

    out.mkdir(parents=True, exist_ok=True)
    with shown_stages() as stages, captions.collections(data, photos, others, articles, vectors, seed) as providers:
        described = captions.describe_all(engine, data, asked, providers, stages)
    rows = (
        {"image": row.image, "captions": row.captions} | {name: each[number].text for name, each in described.items()}
        for number, row in enumerate(asked)
    )
    (out / "descriptions.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows), encoding="utf-8")
    tables = [
        *captions.score(asked, described, with_meteor=meteor.available()),
        score_extraction(pages_folder, articles),
    ]
    facts = {"data": str(data), "protocol": "describe", "seed": seed, "images": len(asked), "model": folder.name}
    report_results(tables, facts | {"fingerprint": folder.fingerprint, "unmeasured": ["GRS", "GPRS"]}, out, output)


def _predictor() -> "Predictor":
    from captioner_svc.relations.prepositions import SHIPPED, Predictor
    from captioner_svc.settings import CaptionerSettings

    return Predictor.load(CaptionerSettings.load().prepositions or SHIPPED)
