"""Readers and services in processes of their own make the archive that threads do, and leave nothing behind."""

import os
import signal
import sys
from dataclasses import replace

import numpy as np
import psutil
import pytest

from captioner_svc.service import Captioner
from captioner_svc.settings import CaptionerSettings
from skycaption import Client, Tiling
from skycaption.errors import InvalidInputError
from skycaption.ingest import speed
from tests.support.pictures import write_pictures
from tests.support.processes import Background, wait_for
from tests.support.rasters import noise, write_raster

# It has no main guard, and must run once.
SCRIPT = """
import sys
from skycaption import Client, Progress, Tiling

class Told(Progress):
    def advanced(self, tiles, *, captioned):
        print("Advanced", file=sys.stderr)

print("Started", file=sys.stderr)
images, where, *model = sys.argv[1:]
with Client.local(where, model=model[0]) if model else Client(where) as client:
    client.index(images, tiling=Tiling("32px"), progress=Told())
print("Imported torch:", "torch" in sys.modules, file=sys.stderr)
"""


@pytest.fixture
def script(tmp_path, monkeypatch):
    monkeypatch.setenv("SKYCAPTION_NAMESPACE", "a")
    (file := tmp_path / "script.py").write_text(SCRIPT)
    return lambda *arguments: Background(*arguments, program=(sys.executable, file), SKYCAPTION_READERS=2)


@pytest.fixture
def flights(tmp_path):
    """A raster that is wider than a square of tiles, with an empty column, two pictures and a damaged one."""
    folder, pixels = write_pictures(tmp_path / "flights", 2), noise(640, 96)
    pixels[:, 608:] = 0
    write_raster(folder / "ortho.tif", pixels, nodata=0, tiled=True)
    (folder / "cut.png").write_bytes((folder / "0.png").read_bytes()[:900])
    return folder


def has_ended(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def test_a_plain_script_makes_the_same_archive_through_shared_memory(script, client, flights, tiny, tmp_path):
    with script(flights, tmp_path / "other", tiny) as run:
        run.line_with("Advanced")
        children = psutil.Process(run.process.pid).children()
        assert (run.wait(), len(children), all(map(has_ended, children))) == (0, 5, True), run.log
    assert [line for line in run.log if line != "Advanced\n"] == ["Started\n", "Imported torch: False\n"]
    assert len(client.index(flights, tiling=Tiling("32px")).skipped) == 1
    with Client.local(tmp_path / "other") as other:
        for ours, theirs in zip(*(each.items(vectors=True, previews=True) for each in (other, client)), strict=True):
            assert replace(ours, vector=None) == replace(theirs, vector=None)
            assert np.allclose(ours.vector, theirs.vector, atol=1e-3)


@pytest.mark.parametrize(
    ("victim", "how"), [("run", signal.SIGINT), ("run", signal.SIGKILL), ("reader", signal.SIGKILL)]
)
def test_no_reader_outlives_a_run_that_is_stopped_and_the_next_resumes(script, client, tmp_path, victim, how):
    raster = write_raster(tmp_path / "a.tif", noise(1024, 1024), tiled=True)
    with script(raster, client.address) as run:
        run.line_with("Advanced")
        readers = psutil.Process(run.process.pid).children()
        os.kill(readers[0].pid if victim == "reader" else run.process.pid, how)
        assert (run.wait() != 0, len(readers)) == (True, 2)
        wait_for(lambda: all(map(has_ended, readers)), "the readers to end")
    assert ("ExhaustedError: The process of a reader ended" in run.log[-1]) == (victim == "reader")
    assert (client.status().items, client.status().staged > 0) == (0, True)
    if victim == "reader":
        resumed = client.index(raster, tiling=Tiling("32px"))
        assert (resumed.items, resumed.captioned_tiles < 1024, client.status().staged) == (1024, True, 0)


def test_only_a_large_run_on_cuda_starts_processes_unless_they_are_asked_for(monkeypatch):
    counts = [speed.reading_processes(tiles, lambda d=device: d) for tiles in (99, 10**6) for device in ("cpu", "cuda")]
    assert [count > 0 for count in counts] == [False, False, False, True]
    monkeypatch.setenv("SKYCAPTION_READERS", "0")
    assert speed.reading_processes(10**6, lambda: "cuda") == 0
    monkeypatch.setenv("SKYCAPTION_READERS", "many")
    with pytest.raises(InvalidInputError, match="SKYCAPTION_READERS"):
        speed.reading_processes(1, str)


def test_a_captioner_reads_no_memory_but_what_it_was_given(tmp_path):
    (file := tmp_path / "pixels").write_bytes(bytes(range(24)))
    with file.open("rb") as opened:
        given, plain = Captioner(CaptionerSettings(pixels_file=opened.fileno())), Captioner(CaptionerSettings())
    assert [each.ravel()[0] for each in given.shared(3, [(1, 2), (2, 2)])] == [3, 9]
    for captioner, start, shape in (
        (plain, 0, (1, 1)),
        (given, 22, (1, 1)),
        (given, 0, (0, 1)),
        (given, 2**63, (1, 1)),
    ):
        with pytest.raises(InvalidInputError, match="shares no such memory"):
            captioner.shared(start, [shape])
