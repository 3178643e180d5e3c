"""How a hit's match and spots are shown. They are set here, so that it is known where they must appear."""

import json

import numpy as np
import pyogrio.raw
import pytest
from PIL import Image
from rasterio.warp import transform

from skycaption import Hit
from skycaption.common.v1 import search_pb2
from skycaption_app.export.pictures.fonts import font
from tests.support.rasters import UTM, utm_grid, write_raster

NOTICE = "Nothing matches well; these are the nearest"
GROUND = np.full((200, 800, 3), 90, np.uint8)


@pytest.fixture
def search(cli, tmp_path, monkeypatch):
    """Each tile is 400 by 200 px, with spots at (100, 50) and (300, 150) of it."""
    cli("index", write_raster(tmp_path / "scene.tif", GROUND), "--tile", "400px")
    of_hit = Hit.of_hit

    def run(match, *options):
        def spotted(message, names):
            del message.spots[:]
            for x, y in ((100, 50), (300, 150)):
                message.spots.add(x=message.item.window.x + x, y=y, match=match)
            message.match = match
            message.matched_by = search_pb2.MATCHED_BY_NOTHING_CLOSE if match < 0.5 else search_pb2.MATCHED_BY_WORDS
            return of_hit(message)

        monkeypatch.setattr(Hit, "of_hit", spotted)
        done = cli("search", "boats", *options)
        assert done.status == 0, done.err
        return done

    return run


def test_the_table_gives_the_match_and_the_spot_or_says_that_nothing_matches(search):
    good, weak = search(0.925), search(0.499)
    assert "match 92%" in good.out
    assert "(at 500,50 and 1 more spot)" in good.out
    assert NOTICE not in good.out + good.err
    assert weak.out.startswith(NOTICE)
    assert "match 49%" in weak.out
    as_json = search(0.499, "--format", "json")
    assert (len(as_json.json()["hits"]), NOTICE in as_json.err) == (2, True)


@pytest.mark.parametrize("suffix", ["geojson", "gpkg", "csv"])
def test_exported_spots_are_where_gdal_puts_their_pixels(search, tmp_path, suffix):
    search(0.9, "--out", out := tmp_path / f"hits.{suffix}")
    layer, _, _, columns = pyogrio.raw.read(out, layer=0)
    named = dict(zip(layer["fields"], columns, strict=True))
    assert list(map(float, named["match"])) == [0.9, 0.9]
    spots = [spot for cell in named["spots"] for spot in json.loads(cell)]
    assert sorted(spot["x"] for spot in spots) == [100, 300, 500, 700]
    for spot in spots:
        east, north = utm_grid(0.5) @ (spot["x"], spot["y"])
        expected = np.ravel(transform(UTM, "EPSG:4326", [east], [north]))
        assert (spot["longitude"], spot["latitude"]) == pytest.approx(expected, abs=2e-7)


def ring_centres(picture):
    """Of the yellow in the left and right halves, as shares of the picture, which must be untouched there."""
    pixels = np.asarray(picture).astype(int)
    rows, columns = np.nonzero(pixels[..., 0] - pixels[..., 2] > 60)
    left = columns < picture.width / 2
    centres = np.array([(columns[half].mean(), rows[half].mean()) for half in (left, ~left)])
    assert all(abs(pixels[round(y), round(x)] - 90).max() < 3 for x, y in centres)
    return centres / picture.size


def test_spots_are_ringed_on_the_sheet_and_on_chips_only_if_asked(search, tmp_path):
    search(0.9, "--sheet", tmp_path / "sheet.png", "--chips", tmp_path / "plain")
    search(0.9, "--chips", tmp_path / "ringed", "--draw-spots")
    sheet = Image.open(tmp_path / "sheet.png")
    pictures = [sheet.crop((left, 118, left + 224, 230)) for left in (18, 260)]
    pictures += map(Image.open, (tmp_path / "ringed").iterdir())
    assert [np.allclose(ring_centres(each), [[0.25, 0.25], [0.75, 0.75]], atol=0.015) for each in pictures] == [
        True
    ] * 4
    assert [np.array_equal(Image.open(chip), GROUND[:, :400]) for chip in (tmp_path / "plain").iterdir()] == [True] * 2


def test_a_sheet_can_show_the_letters_of_other_languages():
    assert len({bytes(font(20).getmask(letter)) for letter in "éäñßя"}) == 5
