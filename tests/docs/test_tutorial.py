"""The tutorial's own commands, with the models that ship."""

import re
from pathlib import Path

import geopandas
import pytest

from tests.support.cli import invoke
from tests.support.tutorial import follow, rows_of


def test_the_tutorial_ends_in_a_right_count_for_each_parcel(tmp_path, capsys, monkeypatch):
    def skycaption(arguments):
        done = invoke(arguments, capsys, monkeypatch)
        assert done.status == 0, done.err
        return done.err

    monkeypatch.chdir(tmp_path)
    *_, (_, said) = follow(skycaption, monkeypatch)

    answers = [row["answer"] for row in rows_of("marks.csv")]
    assert "no" in answers, "The page says that the first list has mistakes."
    with_pool = set(geopandas.read_file("true_pools.gpkg")["address"])
    rows = geopandas.read_file("results/pools.xlsx", layer=0, HEADERS="FORCE").to_dict("records")
    assert [row["address"] for row in rows] == list(geopandas.read_file("parcels.gpkg")["address"])
    # One is allowed, as processors round the networks' numbers differently.
    assert len([row for row in rows if row["count"] != (row["address"] in with_pool)]) <= 1
    water = geopandas.read_file("true_pools.gpkg").area.sum()
    assert sum(row["square_metres"] for row in rows if row["count"] > 0) == pytest.approx(water, rel=0.15)
    assert all(Path("results", row["picture"]).is_file() for row in rows if row["count"] > 0)

    low, high = re.search(r"true count is about \d+, from (\d+) to (\d+)", said).groups()
    assert int(low) <= len(with_pool) <= int(high)
    assert f"{low} to {high}" in Path("report.html").read_text(encoding="utf-8")


def test_the_demo_draws_over_nobodys_files(tmp_path, capsys, monkeypatch):
    (own := tmp_path / "parcels.gpkg").write_text("mine")
    done = invoke(["demo", "--tutorial", tmp_path], capsys, monkeypatch)
    assert (done.status, "not empty" in done.err) == (1, True)
    assert (list(tmp_path.iterdir()), own.read_text()) == ([own], "mine")
