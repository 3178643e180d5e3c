"""Hits in GeoPandas and Jupyter, and other libraries' shapes as areas."""

import base64
import pickle
import sys
from dataclasses import asdict
from datetime import UTC, datetime

import geopandas
import lxml.html
import pytest
import shapely
from affine import Affine

from skycaption import Client, Filter, SkycaptionError
from skycaption.errors import InvalidInputError
from tests.support.pictures import picture
from tests.support.rasters import ORIGIN, UTM, noise, write_raster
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
