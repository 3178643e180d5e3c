"""Ground that `changes` must not compare: nodata, cloud, unlike colours, and dates in the wrong order."""

import json

import numpy as np
import pytest
import rasterio
from PIL import Image

from skycaption import Client, Tiling
from skycaption.errors import InvalidInputError
from skycaption.ingest.masks import mask_of
from tests.support.cli import invoke
from tests.support.flights import fly, landscape, lies_on, on_ground, paint
from tests.support.rasters import encode, utm_grid, write_raster

TILING = Tiling("64px")
HOLE, TOWN = np.s_[76:116, 140:180], (128, 64, 64, 48)
WHOLE = 256 * 192


def flight(path, pixels, day="2023-01-01", **options):
    return write_raster(path, pixels, transform=utm_grid(1), tags={"ACQUISITION_DATE": day}, **options)


def filled(colour, dtype=np.uint8):
    pixels = landscape().astype(dtype)
    pixels[HOLE] = colour
    return pixels


def seen():
    mask = np.full((192, 256), 255, np.uint8)
    mask[HOLE] = 0
    return mask


def with_mask_band(path):
    with rasterio.open(flight(path, filled((190, 50, 40))), "r+") as raster:
        raster.write_mask(seen())
    return path


def infrared(ground):
    red, green, blue = np.moveaxis(ground.astype(int), -1, 0)
    return np.dstack([np.where(green > blue, 200, 20), red, green]).astype(np.uint8)


@pytest.fixture
def earlier(client, tmp_path):
    client.index(path := flight(tmp_path / "earlier.tif", landscape(), "2022-01-01"), tiling=TILING)
    return path


@pytest.mark.parametrize(
    "write",
    [
        lambda path: flight(path, filled(255), nodata=255),
        lambda path: flight(path, filled(128), nodata=128),
        lambda path: flight(path, np.dstack([filled(255), seen()]), alpha="YES", photometric="RGB"),
        with_mask_band,
    ],
)
def test_a_declared_hole_of_any_colour_is_neither_change_nor_compared(client, earlier, tmp_path, write):
    client.index(write(tmp_path / "later.tif"), tiling=TILING)
    changes = client.changes(before=2022, after=2023)
    assert list(changes) == []
    assert WHOLE - 80 * 80 < changes.compared.square_metres < WHOLE - 40 * 40


def test_black_is_ground_in_a_file_that_declares_other_nodata(client, tmp_path):
    pond = landscape()
    pond[84:108, 148:172] = 0
    paths = flight(tmp_path / "a.tif", landscape(), "2022-01-01"), flight(tmp_path / "b.tif", pond, nodata=255)
    client.index(paths, tiling=TILING)
    assert client.changes(before=2022, after=2023).compared.square_metres == pytest.approx(WHOLE, rel=0.03)


def test_a_mask_is_stored_with_its_tile_and_follows_it_to_another_archive(client, tiny, tmp_path):
    client.add(encode(np.dstack([landscape(), seen()]), "PNG"), id="upload")
    with Client.local(tmp_path / "new", model=tiny) as other:
        other.index_from(client)
        for each in (client, other):
            (item,) = each.get_items([item.id for item in each.items()], previews=True)
            wanted = np.asarray(Image.fromarray(seen()).resize((224, 168), Image.Resampling.BOX)) >= 128
            assert np.array_equal(mask_of(item.preview), wanted)


def test_cloud_is_left_out_once_its_mask_is_delivered_and_nothing_is_captioned_again(client, earlier, tmp_path):
    later = flight(tmp_path / "later.tif", paint(landscape(), "snow", 140, 76, 40, 40))
    client.index(later, tiling=TILING)
    assert len(client.changes(before=2022, after=2023)) == 1
    write_raster(tmp_path / "later_cloud_mask.tif", 255 - seen()[::4, ::4], transform=utm_grid(4))
    report = client.index(later, tiling=TILING)
    assert (report.updated, report.captioned_tiles) == (1, 0)
    assert list(client.changes(before=2022, after=2023)) == []


@pytest.mark.parametrize(
    ("write", "name"),
    [
        (lambda path: flight(path, infrared(landscape())), "colour-infrared"),
        (lambda path: flight(path, landscape()[..., 1]), "grey"),
    ],
)
def test_unlike_colours_are_compared_only_when_asked(client, earlier, tmp_path, write, name):
    client.index(write(tmp_path / "later.tif"), tiling=TILING)
    changes = client.changes(before=2022, after=2023)
    assert (list(changes), changes.compared.square_metres) == ([], 0)
    assert changes.compared.unlike_colours == pytest.approx(WHOLE, rel=0.03)
    assert f"'before' is in natural colour and 'after' {name}." in changes.notes[0]
    asked = client.changes(before=2022, after=2023, mixed_colours=True).compared
    assert (asked.square_metres, asked.unlike_colours) == (changes.compared.unlike_colours, 0)


def test_bands_that_are_named_as_others_are_false_colour_whatever_they_look_like(client, earlier, tmp_path):
    later = flight(
        tmp_path / "later.tif", np.dstack([landscape()] * 2)[..., :5], names=["swir", "nir", "blue", "red", "green"]
    )
    client.index(later, tiling=Tiling("64px", bands="1,2,3"))
    assert "'after' false colour" in client.changes(before=2022, after=2023).notes[0]


def test_a_flight_that_came_in_both_colourings_is_compared_in_natural_colour(client, earlier, tmp_path):
    built = paint(landscape(), "town", *TOWN)
    client.index([flight(tmp_path / "rgb.tif", built), flight(tmp_path / "irc.tif", infrared(built))], tiling=TILING)
    (town,) = changes = client.changes(before=2022, after=2023)
    assert (lies_on(town.footprint, on_ground(*TOWN)), changes.compared.unlike_colours) == (True, 0)


def test_uploads_in_unlike_colours_give_a_partial_answer(client, archive, capsys, monkeypatch):
    for name, pixels in (("old", infrared(landscape())), ("new", landscape())):
        client.add(encode(pixels, "PNG"), id=name)
    command = ["changes", "--before", "old", "--after", "new", "--format", "json", "--archive", str(archive)]
    done = invoke(command, capsys, monkeypatch)
    assert (done.status, json.loads(done.out)["changes"], "Nothing was compared" in done.err) == (3, [], True)
    assert invoke([*command, "--mixed-colours"], capsys, monkeypatch).status == 0


def test_dates_in_the_wrong_order_are_refused_wherever_they_meet(client, tmp_path):
    west, east = (0, 0, 96, 96), (160, 0, 96, 96)
    for name, day, part in (("a/w", "2019", west), ("a/e", "2022", east), ("b/w", "2024", west), ("b/e", "2020", east)):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        client.index(fly(tmp_path / f"{name}.tif", landscape(), f"{day}-05-14", part=part), tiling=TILING)
    for before, after in (("b/w.tif", "a/w.tif"), ("a", "b")):
        with pytest.raises(InvalidInputError, match=r"'before' is later than 'after'.*Swap them"):
            client.changes(before=tmp_path / before, after=tmp_path / after)
    assert list(client.changes(before=tmp_path / "a", after=tmp_path / "b/w.tif")) == []
