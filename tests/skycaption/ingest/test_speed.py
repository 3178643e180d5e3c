"""Estimates follow the rate that was measured. The clock is the test's own."""

from functools import partial
from itertools import count

import pytest

from skycaption import Client, Progress, Tiling
from skycaption.ingest import indexing
from skycaption.ingest.pace import Pace
from skycaption.ingest.report import Account
from tests.support.cli import invoke
from tests.support.pictures import write_pictures
from tests.support.rasters import noise, write_raster


def test_the_rate_leaves_out_loading_and_follows_a_change_within_a_minute():
    times = iter([100, 102, *range(104, 400, 2), *range(406, 480, 8)])
    pace, rates = Pace(lambda: next(times)), []
    for _ in range(160):
        pace.add(8)
        rates.append(pace.rate)
    assert (rates[:4], rates[149], rates[-1]) == ([None, None, None, 4], 4, 1)


class Stopping(Progress):
    batches = 0

    def advanced(self, tiles, *, captioned):
        self.batches += captioned
        if self.batches == 2:
            raise KeyboardInterrupt


def test_a_guess_is_called_one_and_even_a_stopped_run_replaces_it(client, archive, tmp_path, monkeypatch, capsys):
    monkeypatch.setenv("HOME", str(tmp_path))
    photos = write_pictures(tmp_path / "photos", 20)
    monkeypatch.setattr("skycaption.ingest.pipeline.readers._QUICK_SECONDS", 0)
    monkeypatch.setattr("skycaption.ingest.pipeline.readers._CALLS_AT_ONCE", 1)
    monkeypatch.setattr("skycaption.ingest.speed.reading_threads", lambda: 1)
    plan = ["index", photos, "--dry-run", "--archive", archive]
    client.index(photos, dry_run=True)
    assert "at a guess" in invoke(plan, capsys, monkeypatch).err
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):  # noqa: PT012
        patch.setattr(indexing, "Account", partial(Account, pace=Pace(count(step=400).__next__)))
        client.index(photos, progress=Stopping())
    assert "12 tiles to caption in 12 sources: about 10 minutes.\n" in invoke(plan, capsys, monkeypatch).err


def test_the_first_estimate_knows_of_a_gpu(tiny, tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    raster, seconds = write_raster(tmp_path / "a.tif", noise(2048, 1024)), {}
    for device in ("cpu", "cuda:1"):
        monkeypatch.setenv("SKYCAPTION_DEVICE", device)
        with Client.local(tmp_path / "archive", model=tiny) as client:
            seconds[device] = client.index(raster, tiling=Tiling("32px"), dry_run=True).estimated_seconds
    assert seconds["cuda:1"] < 30 < 120 < seconds["cpu"]
