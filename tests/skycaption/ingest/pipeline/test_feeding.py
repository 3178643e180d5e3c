"""Reading in parallel, in parts and at reduced size gives what reading one tile after another does."""

import os
import shutil
from datetime import UTC, datetime

import numpy as np
import pytest
from PIL import Image

from captioner_svc.model import CaptionModel
from skycaption import Tiling, imagery
from skycaption.imagery import Location, Window
from skycaption.imagery.decode import pictures
from skycaption.ingest.pipeline import lanes, readers
from skycaption.ingest.tiles import preview_of
from skycaption.model import ModelFolder
from tests.support.ingest import write_item
from tests.support.pictures import pixels
from tests.support.rasters import noise, opened, tiles_of, write_raster


@pytest.fixture
def eager(monkeypatch):
    """Five readers, and a part published after every task."""
    monkeypatch.setattr("skycaption.ingest.speed.reading_threads", lambda: 5)
    monkeypatch.setattr("skycaption.ingest.pipeline.versions._SECONDS_BETWEEN_PARTS", 0)


@pytest.mark.usefixtures("eager")
def test_the_archive_holds_each_tile_as_read_alone_and_in_order(client, tiny, tmp_path):
    (folder := tmp_path / "mixed").mkdir()
    rng = np.random.default_rng(0)
    for number, layout in enumerate([{"tiled": True}, {}, {"driver": "PNG"}] * 3):
        scene = pixels(number, 500)[: rng.integers(40, 500), : rng.integers(40, 500)].copy()
        scene[: rng.integers(len(scene) // 2), : scene.shape[1] // 2] = 0
        write_raster(folder / f"{number}.{'png' if 'driver' in layout else 'tif'}", scene, **layout)
    shutil.copy(folder / "0.tif", folder / "9.tif")
    files = sorted(each for each in folder.iterdir() if each.suffix != ".xml")
    wanted = [(str(file), tile) for file in files for tile in tiles_of(file, size="64px")]
    descriptions = CaptionModel(ModelFolder.open(tiny)).describe([tile.pixels for _, tile in wanted])

    report = client.index(folder, tiling=Tiling("64px"))
    assert (report.added, report.updated, report.items, report.empty_tiles > 0) == (10, 0, len(wanted), True)
    items = list(client.items(vectors=True, previews=True))
    assert [(item.source, item.window, item.footprint, item.preview) for item in items] == [
        (source, tile.window, tile.footprint, preview_of(tile.pixels, tile.mask)) for source, tile in wanted
    ]
    assert np.allclose([item.vector for item in items], [each.vector for each in descriptions], atol=1e-3)


@pytest.mark.usefixtures("eager")
def test_reading_runs_only_a_few_tasks_ahead_of_the_server(client, tmp_path, monkeypatch):
    read, stage, ahead = imagery.Reader.read, lanes.stage_tiles, []
    monkeypatch.setattr(readers, "_QUICK_SECONDS", 0)
    monkeypatch.setattr(imagery.Reader, "read", lambda *given: ahead.append(1) or read(*given))
    monkeypatch.setattr(lanes, "stage_tiles", lambda stub, tiles, _: (stage(stub, tiles), ahead.append(-len(tiles)))[0])
    report = client.index(write_raster(tmp_path / "a.tif", pixels(0, 640), tiled=True), tiling=Tiling("32px"))
    assert (report.items, max(np.cumsum(ahead)) <= (5 + 4) * 8) == (400, True)


@pytest.mark.parametrize("side", [900, 1801, 3600])
def test_a_jpeg_decoded_at_reduced_size_shows_the_same_whatever_was_read_before(tmp_path, side):
    Image.fromarray(pixels(0, 40)).resize((3700, 3650), Image.Resampling.NEAREST).save(file := tmp_path / "a.jpg")
    window = Window(93, 45, side, side)
    with opened(file) as fresh, opened(file) as used:
        full, reduced = used.picture(window, full=True), fresh.picture(window)
        used.picture()
        assert np.array_equal(used.picture(window), reduced)
    assert 0 < np.abs(full - reduced.astype(int)).mean() < 1


def test_a_photo_that_was_decoded_whole_is_not_captioned_again_when_it_is_given_a_date(client, tmp_path, monkeypatch):
    grain = np.random.default_rng(0).integers(0, 256, (250, 250, 3), np.uint8)
    Image.fromarray(grain).resize((2000, 2000)).save(photo := tmp_path / "a.jpg")
    with monkeypatch.context() as patch:
        patch.setattr(pictures, "_JPEG_REDUCTIONS", ())
        client.index(photo, tiling=Tiling("whole"))
    assert client.index(photo, tiling=Tiling("whole")).unchanged == 1
    dated = client.index(
        write_item(tmp_path / "a.json", photo, datetime(2024, 5, 31, tzinfo=UTC)), tiling=Tiling("whole")
    )
    assert (dated.updated, dated.captioned_tiles) == (1, 0)


def test_a_portable_stamp_holds_for_a_copy_with_its_times_and_not_for_another_file(tmp_path):
    original = write_raster(tmp_path / "a.tif", pixels(0))
    copy, other = shutil.copy2(original, tmp_path / "b.tif"), write_raster(tmp_path / "c.tif", pixels(1))
    os.utime(other, (0, 0))
    first, second, third = (imagery.stamp(Location.of(each), portable=True) for each in (original, copy, other))
    assert first == second != third


@pytest.mark.parametrize("tiled", [True, False])
def test_a_tiled_file_is_read_in_squares_and_footprints_are_the_same_in_a_block(tmp_path, tiled):
    with opened(write_raster(tmp_path / "a.tif", noise(640, 640), tiled=tiled), size="32px") as reader:
        windows = reader.in_reading_order(reader.windows())
        assert sorted(windows) == sorted(reader.windows())
        assert max(each.x for each in windows[:256]) == (15 if tiled else 19) * 32
        alone = list(map(reader.footprint, windows[:40]))
        reader.expect(windows[:40])
        assert [reader.read(each).footprint for each in windows[:40]] == alone
