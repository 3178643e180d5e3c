import csv
import json

import numpy as np
import pytest
import shapely
from pyogrio import raw
from shapely import Point, box
from shapely.geometry import mapping, shape

from skycaption.errors import InvalidInputError, UnreachableError
from skycaption_app.export.geofiles import merge_sites, write_features
from tests.support.rasters import noise, tiles_of, utm_grid, write_raster

FORMATS = ["geojson", "gpkg", "csv"]


def hit(name, score, area=None, **more):
    return {"id": name, "source": "a.tif", "score": score, "footprint": area and mapping(area), **more}


def read_back(path):
    meta, _, geometries, columns = raw.read(path)
    return meta["crs"], shapely.from_wkb(geometries).tolist(), dict(zip(meta["fields"], columns, strict=True))


@pytest.mark.parametrize("format", FORMATS)
def test_gdal_reads_every_hit_back_in_its_place(tmp_path, format):
    areas = [box(4.123456789, 51.9, 4.2, 52), box(179, -1, 180, 0).union(box(-180, -1, -179, 0)), Point(-70, -33), None]
    rows = [hit(f"h{number}", 0.25 - number, area, caption='港, "boats"\nmoored') for number, area in enumerate(areas)]
    rows[-1] |= {"window": {"x": 1}, "hits": 3}
    out = tmp_path / f"hits.{format}"
    out.write_text("old")
    assert write_features(iter(rows), out, format) == 4
    crs, geometries, columns = read_back(out)
    assert (crs, geometries) == ("EPSG:4326", areas)
    assert list(columns["id"]) == ["h0", "h1", "h2", "h3"]
    assert list(map(float, columns["score"])) == [0.25, -0.75, -1.75, -2.75]
    assert set(columns["caption"]) == {'港, "boats"\nmoored'}
    assert (json.loads(columns["window"][3]), int(columns["hits"][3])) == ({"x": 1}, 3)
    assert [path.name for path in tmp_path.iterdir()] == [out.name]


@pytest.mark.parametrize("format", FORMATS)
def test_no_hits_make_an_empty_layer(tmp_path, format):
    assert write_features([], tmp_path / f"hits.{format}", format) == 0
    assert read_back(tmp_path / f"hits.{format}")[1] == []


def test_a_long_geopackage_keeps_every_row_type_and_null(tmp_path):
    rows = [hit(str(number), number, box(0, 0, 1, 1)) for number in range(5001)]
    rows.append(hit("last", 0.5, box(0, 0, 1, 1).union(box(2, 2, 3, 3)), hits=2))
    write_features(rows, tmp_path / "hits.gpkg", "gpkg")
    _, geometries, columns = read_back(tmp_path / "hits.gpkg")
    assert columns["score"].tolist() == [*range(5001), 0.5]
    assert np.isnan(columns["hits"]).tolist() == [True] * 5001 + [False]
    assert {geometry.geom_type for geometry in geometries} == {"MultiPolygon"}


@pytest.mark.parametrize("format", FORMATS)
def test_a_search_that_fails_midway_leaves_the_old_file(tmp_path, format):
    def rows():
        yield hit("a", 1, box(0, 0, 1, 1))
        raise UnreachableError

    (out := tmp_path / "hits").write_text("old")
    with pytest.raises(UnreachableError):
        write_features(rows(), out, format)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]


def test_text_is_never_a_formula_and_numbers_stay_numbers(capsys):
    captions = ["=1+1", "+31 harbour", "-2", "@home", "\t=A1", "boats - moored"]
    write_features([hit("a", -0.5, caption=caption) for caption in captions], None, "csv")
    rows = list(csv.DictReader(capsys.readouterr().out.splitlines()))
    assert [row["caption"] for row in rows] == [f"'{caption}" for caption in captions[:-1]] + captions[-1:]
    assert {row["score"] for row in rows} == {"-0.5"}


def test_places_that_cannot_be_written_get_a_message(tmp_path):
    (tmp_path / "open.gpkg-wal").touch()
    causes = {
        None: "standard output",
        tmp_path: "folder",
        tmp_path / "no/a": "No such",
        tmp_path / "open.gpkg": "Close",
    }
    for out, cause in causes.items():
        with pytest.raises(InvalidInputError, match=cause):
            write_features([], out, "gpkg")


def test_a_chain_of_touching_hits_is_one_site_under_its_best_hit():
    chain = [hit("a", 0.2, box(0, 0, 1, 1)), hit("b", 0.1, box(1, 0, 2, 1), approximate=True)]
    chain.append(hit("c", 0.7, box(1.5, 0, 3, 1), source="b.tif"))
    sites = merge_sites([hit("far", 0.5, box(9, 9, 10, 10)), *chain, hit("nowhere", 0.9)])
    assert [(site["id"], site["hits"]) for site in sites] == [("nowhere", 1), ("c", 3), ("far", 1)]
    assert shape(sites[1]["footprint"]).equals(box(0, 0, 3, 1))
    assert sites[1]["approximate"]


def test_hits_meet_across_the_antimeridian():
    [site] = merge_sites([hit("a", 1, box(179, 0, 180, 1)), hit("b", 2, box(-180, 0, -179, 1))])
    assert (site["id"], shape(site["footprint"]).area) == ("b", 2)


def test_hits_with_no_place_merge_by_window_within_one_source():
    def placed(name, score, source, x):
        return hit(name, score, source=source, window={"x": x, "y": 0, "width": 100, "height": 100})

    rows = [placed("a", 4, "1", 0), placed("b", 3, "1", 100), placed("c", 2, "2", 50), placed("d", 1, "1", 360)]
    assert [(site["id"], site["hits"]) for site in merge_sites(rows)] == [("a", 2), ("c", 1), ("d", 1)]


@pytest.mark.parametrize("overlap", [0, 0.3])
def test_all_tiles_of_a_raster_dissolve_into_its_outline(tmp_path, overlap):
    path = write_raster(tmp_path / "a.tif", noise(300, 200), transform=utm_grid(2))
    tiles = tiles_of(path, size="50px", overlap=overlap)
    [site] = merge_sites(hit("a", 1, shape(tile.footprint)) for tile in tiles)
    outline = shape(site["footprint"])
    assert (site["hits"], outline.geom_type, len(outline.interiors)) == (len(tiles), "Polygon", 0)
    assert outline.area == pytest.approx(shape(tiles_of(path, size="whole")[0].footprint).area, rel=1e-4)
