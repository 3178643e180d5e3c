import numpy as np
import pytest
import rasterio
from affine import Affine

from tests.support.pictures import write_pictures
from tests.support.rasters import noise, utm_grid, write_raster


@pytest.mark.filterwarnings("ignore::rasterio.errors.NotGeoreferencedWarning")
def test_tif_chips_keep_their_sources_pixels_and_grid_or_say_that_they_have_no_place(cli, tmp_path):
    grids = {
        "upright": utm_grid(0.5),
        "turned": utm_grid(2) @ Affine.rotation(25),
        "mirrored": utm_grid(1) @ Affine.scale(1, -1),
    }
    for seed, (name, grid) in enumerate(grids.items()):
        write_raster(write_pictures(tmp_path / name, 0) / f"{name}.tif", noise(64, 32, seed), transform=grid)
    folders = [*(tmp_path / name for name in grids), write_pictures(tmp_path / "photos", 1)]
    assert cli("index", *folders, "--tile", "32px").status == 0
    done = cli(
        "search", "a field", "-k", "20", "--chips", tmp_path / "chips", "--chip-format", "tif", "--format", "json"
    )
    hits = done.json()["hits"]
    placed = [hit for hit in hits if hit["footprint"]]
    assert (len(placed), f"{len(hits) - 6} of them have no place" in done.err) == (6, True)
    for hit, path in zip(hits, sorted((tmp_path / "chips").iterdir()), strict=True):
        with rasterio.open(path) as chip, rasterio.open(hit["source"]) as source:
            assert chip.crs == source.crs
            if hit["footprint"]:
                x = hit["window"]["x"]
                assert np.array_equal(chip.read(), source.read()[..., x : x + 32])
                for across, down in ((0, 0), (32, 0), (32, 32)):
                    assert chip.transform @ (across, down) == pytest.approx(
                        source.transform @ (x + across, down), abs=0.03
                    )
                assert chip.transform.is_rectilinear == source.transform.is_rectilinear
