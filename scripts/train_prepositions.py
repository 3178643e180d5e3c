"""Trains a preposition predictor on the 'train' rows of DATA/prepositions.jsonl. With no --out it replaces ours."""

from pathlib import Path

import typer

from captioner_svc.relations.prepositions import SHIPPED
from captioner_svc.relations.training import Schedule
from skycaption_lab.data.features import Features
from skycaption_lab.evaluation.describing.prepositions import train_predictor
from skycaption_lab.progress import shown_stages


def main(data: Path, out: Path = SHIPPED, seed: int = 0) -> None:
    with shown_stages() as stages:
        train_predictor(data, Features(None, stages), Schedule(seed=seed), stages).save(out)
    typer.echo(f"Saved the predictor in {out}")


if __name__ == "__main__":
    typer.run(main)
