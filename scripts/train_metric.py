"""Learns how cells are compared between dates, from one set of DATA/pairs.jsonl. With no --out it replaces ours."""

from pathlib import Path

import typer

from encoder_svc.contrast.metric import SHIPPED
from skycaption.model import DEFAULT_MODEL, ModelFolder
from skycaption_lab.data.features import Features
from skycaption_lab.data.pairs import read_pairs
from skycaption_lab.progress import shown_stages
from skycaption_lab.training.metric import learn_metric


def main(data: Path, name: str = "cdd", out: Path = SHIPPED) -> None:
    pairs = [pair for pair in read_pairs(data) if pair.set == name]
    with shown_stages() as stages:
        learn_metric(ModelFolder.open(DEFAULT_MODEL), Features(None, stages), pairs).save(out)
    typer.echo(f"Saved the metric in {out}")


if __name__ == "__main__":
    typer.run(main)
