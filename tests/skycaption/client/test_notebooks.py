"""Hits, things and changes in GeoPandas and Jupyter, and other libraries' shapes as areas."""

import base64
import pickle
import re
import sys
from dataclasses import asdict
from datetime import UTC, datetime
from io import BytesIO

import geopandas
import lxml.html
import nbclient
import nbformat
import numpy as np
import pytest
import shapely
from affine import Affine
from PIL import Image
from scipy import ndimage

from skycaption import Client, Filter, SkycaptionError, Tiling
from skycaption.errors import InvalidInputError
from tests.support.data import ROOT
from tests.support.flights import fly, landscape, lies_on, on_ground, paint
from tests.support.gardens import RED, ROOFS, garden, on_earth, teach_roofs, write_garden
from tests.support.pictures import picture
from tests.support.rasters import ORIGIN, UTM, encode, noise, write_raster
from tests.support.site import MARKUP


@pytest.fixture
def filled(client, tmp_path):
    """Three scenes of 32 m, a kilometre apart from west to east, and an upload with no place."""
    for number in range(3):
        grid = Affine(1, 0, ORIGIN[0] + 1000 * number, 0, -1, ORIGIN[1])
        tags = {"ACQUISITION_DATE": f"202{number}-05-01"}
        client.index(write_raster(tmp_path / f"{number}.tif", noise(32, 32, number), transform=grid, tags=tags))
    client.add(picture(0), id=MARKUP, captions=[f"{MARKUP} zeppelin"])
    return client


def around(number):
    return shapely.Point(ORIGIN[0] + 1000 * number, ORIGIN[1]).buffer(50)


def test_hits_are_a_frame_with_their_places_and_times(filled, tmp_path):
    hits = filled.search("a field")
    frame = hits.to_geodataframe()
    assert (list(frame["id"]), list(frame["rank"])) == ([hit.id for hit in hits], [1, 2, 3, 4])
    rows = frame.to_crs(UTM).set_index("source")
    assert rows.geometry[MARKUP] is None
    scene = rows.loc[str(tmp_path / "1.tif")]
    assert scene.geometry.bounds == pytest.approx((501_000, 4_999_968, 501_032, 5_000_000), abs=0.05)
    assert scene["time"] == datetime(2021, 5, 1, tzinfo=UTC)
    assert geopandas.GeoDataFrame.from_features(hits).geometry.equals(frame.set_crs(None, allow_override=True).geometry)
    empty = filled.search("a field", filter=Filter(metadata={"site": "none"})).to_geodataframe()
    assert (len(empty), list(empty.columns), empty.crs) == (0, list(frame.columns), frame.crs)


def test_a_frame_in_any_system_is_one_area_and_several_shapes_must_all_be_touched(filled, tmp_path):
    def within(areas):
        return sorted(hit.source[-5] for hit in filled.search("a field", filter=Filter(areas=areas)))

    frame = geopandas.GeoDataFrame(geometry=[around(0), None, around(1).centroid, around(2)], crs=UTM)
    last = frame.to_crs(4326).geometry[3]
    assert [within(areas) for areas in (frame, [frame.geometry], last, [frame, last])] == [["0", "2"]] * 2 + [["2"]] * 2
    assert within(filled.search("a field", filter=Filter(areas=last))[0]) == ["2"]
    assert filled.index(list(tmp_path.glob("*.tif")), within=frame, dry_run=True).outside == 1
    with pytest.raises(InvalidInputError, match="buffer them"):
        Filter(areas=shapely.Point(3, 45))


def test_a_projected_frame_across_180_stays_small():
    frame = geopandas.GeoSeries([shapely.box(810_000, 8_100_000, 830_000, 8_120_000)], crs="EPSG:32760")
    [area] = map(shapely.geometry.shape, Filter(areas=frame).areas)
    assert (area.area < 0.05, area.bounds[0], area.bounds[2]) == (True, -180, 180)


def test_hits_show_as_pictures_and_their_texts_stay_text(filled):
    hits = filled.search("a zeppelin", mode="wmd")
    grid = lxml.html.fromstring(hits._repr_html_())
    shown = [base64.b64decode(source.partition(",")[2]) for source in grid.xpath("//img/@src")]
    assert shown == [item.preview for item in filled.get_items([hit.id for hit in hits], previews=True)]
    assert (f"{MARKUP} zeppelin" in grid.text_content(), grid.xpath("//*[@onerror]")) == (True, [])
    assert pickle.loads(pickle.dumps(hits)) == hits
    assert asdict(hits)["hits"][0]["id"] == hits[0].id


@pytest.mark.parametrize("in_jupyter", [True, False])
def test_a_closed_client_leaves_a_notebook_its_pictures(filled, archive, monkeypatch, in_jupyter):
    if in_jupyter:
        monkeypatch.setitem(sys.modules, "ipykernel", sys)
    filled.close()
    with Client.local(archive) as client:
        hits = client.search("a field")
    with pytest.raises(SkycaptionError, match="has been closed"):
        client.status()
    grid = hits._repr_html_()
    assert (grid.count("<img"), "1.tif" in grid) == (4 * in_jupyter, True)


def colours_in_frames(results):
    """For each picture, the colour that a browser would show in the middle of what shows of its frame."""

    def box(element):
        return [
            float(re.search(rf"\b{side}:(-?\d+)px", element.get("style"))[1])
            for side in ("left", "top", "width", "height")
        ]

    for image in lxml.html.fromstring(results._repr_html_()).xpath("//img"):
        (left, top, width, height), (x, y, across, down) = box(image), box(image.getnext())
        preview = Image.open(BytesIO(base64.b64decode(image.get("src").partition(",")[2])))
        x, y = (max(x, 0) + min(x + across, 176)) / 2, (max(y, 0) + min(y + down, 176)) / 2
        yield preview.resize((int(width), int(height))).getpixel((x - left, y - top))


def test_things_are_a_frame_and_close_ups_with_or_without_a_place(client, tmp_path):
    finder = teach_roofs(client, tmp_path).finder
    client.add(encode(garden([(24, 40)], (64, 64)), "PNG"), id=MARKUP)
    things = client.find(finder=finder)
    frame = things.to_geodataframe()
    assert list(frame[frame.geometry.isna()]["source"]) == [MARKUP]
    assert [frame.contains(shapely.Point(on_earth(10_000 + x, y))).sum() for x, y in ROOFS] == [1] * len(ROOFS)
    assert list(colours_in_frames(things)) == [pytest.approx(RED, abs=25)] * (len(ROOFS) + 1)
    assert not lxml.html.fromstring(things._repr_html_()).xpath("//*[@onerror]")
    none = client.find(finder=finder, filter=Filter(sources=["nowhere"]))
    assert (list(none.to_geodataframe().columns), "0 found" in none._repr_html_()) == (list(frame.columns), True)


def test_changes_are_a_frame_and_pairs_of_pictures_with_or_without_a_place(client, tmp_path):
    earlier, later = landscape(), paint(landscape(), "town", 128, 64, 64, 48)
    client.index(
        [fly(tmp_path / "a.tif", earlier, "2022-06-01"), fly(tmp_path / "b.tif", later, "2024-05-03", metres=0.5)],
        tiling=Tiling("32m"),
    )
    changes = client.changes(before=2022, after=2024)
    [row] = changes.to_geodataframe().itertuples()
    assert lies_on(row.geometry, on_ground(128, 64, 64, 48))
    assert (row.before_time, row.after_shows) == (datetime(2022, 6, 1, tzinfo=UTC), "buildings")
    assert [red > green for red, green, _ in colours_in_frames(changes)] == [False, True]
    assert pickle.loads(pickle.dumps(changes)) == changes
    none = client.changes(before=2022, after=2024, min_match=1).to_geodataframe()
    assert (len(none), list(none.columns)) == (0, list(changes.to_geodataframe().columns))

    for name, ground in (("old", earlier), ("new", later)):
        Image.fromarray(ground).save(tmp_path / f"{name}.png")
        client.index(tmp_path / f"{name}.png", tiling=Tiling("32px"))
    placeless = client.changes(before=tmp_path / "old.png", after=tmp_path / "new.png")
    assert [each["geometry"] for each in placeless.__geo_interface__["features"]] == [None]
    assert list(placeless.to_geodataframe().geometry) == [None]


def test_the_example_goes_from_a_folder_to_a_map(client, archive, tmp_path, monkeypatch):
    flights = tmp_path / "flights"
    flights.mkdir()
    teach_roofs(client, flights).finder.write(tmp_path / "roofs.finder")
    client.close()
    write_garden(flights / "south.tif", garden([], (64, 64)), left=10_000, top=256)
    monkeypatch.setenv("SKYCAPTION_ARCHIVE", str(archive))
    # The tiny model has no words for things.
    text = (ROOT / "examples" / "folder_to_map.ipynb").read_text().replace("find(THING", "find(finder='roofs.finder'")
    notebook = nbclient.execute(nbformat.reads(text, 4), cwd=tmp_path)
    indexed, hits, things, table, drawn, nearby = (cell.outputs[-1] for cell in notebook.cells if cell.get("outputs"))
    assert indexed.text == "1 added, 1 unchanged\n"
    assert [each.data["text/html"].count("<img") for each in (hits, things)] == [5, len(ROOFS)]
    assert ("POLYGON" in table.data["text/html"], len(nearby.text.splitlines()) in range(2, 10)) == (True, True)
    red, green, blue = np.asarray(Image.open(BytesIO(base64.b64decode(drawn.data["image/png"]))), int).T[:3]
    rings, count = ndimage.label((red > 200) & (green > 200) & (blue < 100), np.ones((3, 3)))
    middles = np.array(ndimage.center_of_mass(rings > 0, rings, range(1, count + 1))).astype(int)
    assert [red[x, y] > 2 * green[x, y] for x, y in middles] == [True] * len(ROOFS)
