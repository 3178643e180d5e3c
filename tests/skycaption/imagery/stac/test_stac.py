"""STAC items as catalogs really write them, and APIs as they really page."""

import json
import re
from datetime import UTC, datetime

import numpy as np
import pytest
from shapely.geometry import box, mapping, shape

from skycaption.errors import InvalidInputError
from skycaption.imagery import Location, Search, SetAside, find_images, open_image
from skycaption.imagery.storage import signing
from tests.support.rasters import UTM, encode, noise, tiles_of, utm_grid, write_raster

GROUND = noise(32, 32)
BGR = [{"name": f"b{number}", "common_name": name} for number, name in enumerate(("blue", "green", "red"))]
HERE = mapping(box(3, 45, 3.1, 45.2))


def item(assets, name="a", version="1.0.0", time="2020-05-01T10:00:00Z", geometry=None, **properties):
    properties |= {"datetime": time}
    head = {"type": "Feature", "stac_version": version, "id": name, "geometry": geometry, "collection": "ortho"}
    return head | {"properties": properties, "assets": assets, "links": []}


def found_in(folder, document):
    (folder / "item.json").write_text(json.dumps(document))
    return list(find_images([folder / "item.json"]))


def tile_of(location):
    with open_image(location) as reader:
        return reader.read(reader.windows()[0])


def page(*items, **following):
    return {
        "type": "FeatureCollection",
        "features": items,
        "links": [{"rel": "next", **following}] if following else [],
    }


@pytest.mark.parametrize(
    ("version", "on_item", "on_asset"),
    [
        ("0.9.0", {"eo:bands": BGR[::-1]}, {"eo:bands": [2, 1, 0]}),
        ("1.0.0", {"eo:bands": BGR}, {}),
        ("1.0.0", {"eo:bands": BGR}, {"eo:bands": [{"name": band["name"]} for band in BGR]}),
        ("1.1.0", {"bands": [{"eo:common_name": band["common_name"]} for band in BGR]}, {}),
        ("1.1.0", {}, {"bands": [{"name": "x", "eo:center_wavelength": length} for length in (0.49, 0.56, 0.665)]}),
    ],
)
def test_band_names_are_read_in_every_version(tmp_path, version, on_item, on_asset):
    write_raster(tmp_path / "north field.tif", GROUND[..., ::-1])
    document = item({"data": {"href": "./north%20field.tif", **on_asset}}, version=version, **on_item)
    [location] = found_in(tmp_path, document | {"stac_extensions": ["eo"]})
    assert np.array_equal(tile_of(location).pixels, GROUND)


@pytest.mark.parametrize("keys", [("red", "green", "blue"), ("B04", "B03", "B02")])
def test_one_file_a_band_is_one_image_at_the_finest_resolution(web, keys):
    assets = {"nir": {"href": "gone.tif", "eo:bands": [{"common_name": "nir"}]}}
    for index, key in enumerate(keys):
        write_raster(web.folder / f"{index}.tif", GROUND[..., index].astype(np.uint16) * 9)
        assets |= {f"{key}_60m": {"href": "gone.tif"}, f"{key}_10m": {"href": f"{index}.tif"}}
    (web.folder / "item.json").write_text(json.dumps(item(assets)))
    [location] = find_images([f"{web.url}/item.json"])
    assert np.abs(tile_of(location).pixels.astype(int) - GROUND).max() <= 4


def test_the_finest_rendering_is_taken_by_whichever_address_works(tmp_path):
    write_raster(tmp_path / "fine.tif", GROUND)
    fine = {
        "href": "ftp://127.0.0.1/fine.tif",
        "alternate": {"gone": {"href": "gone.tif"}, "here": {"href": "fine.tif"}},
    }
    assets = {"visual": {"href": "coarse.tif", "gsd": 60}, "full": fine | {"gsd": 10, "roles": ["visual"]}}
    write_raster(tmp_path / "coarse.tif", GROUND)
    location, aside = found_in(tmp_path, item(assets))
    assert (location.name, type(aside), aside.instead) == (str(tmp_path / "fine.tif"), SetAside, location.name)
    assert list(find_images([tmp_path, tmp_path / "item.json"])) == [location, aside]


@pytest.mark.parametrize(
    "fields",
    [
        {"proj:epsg": 32631, "proj:transform": utm_grid(0.5)[:6]},
        {"proj:code": UTM, "proj:transform": utm_grid(0.25)[:9], "proj:shape": [64, 64]},
        {"proj:code": UTM, "proj:bbox": [500_000, 4_999_984, 500_016, 5_000_000]},
        {},
    ],
)
def test_a_picture_with_no_place_takes_its_items(tmp_path, fields):
    (tmp_path / "a.png").write_bytes(encode(GROUND, "PNG"))
    [location] = found_in(tmp_path, item({"visual": {"href": "a.png"}}, geometry=HERE, **fields))
    expected = tiles_of(write_raster(tmp_path / "b.tif", GROUND))[0].footprint if fields else HERE
    tile = tile_of(location)
    assert (shape(tile.footprint).equals(shape(expected)), tile.approximate) == (True, not fields)


@pytest.mark.parametrize("merge", [False, True])
def test_a_search_goes_on_by_post_with_its_own_conditions(web, merge):
    wanted = {"collections": ["ortho"], "bbox": [3, 45, 3.1, 45.2], "datetime": "2020-01-01T00:00:00Z/..", "limit": 100}
    links = [{"rel": "search", "href": "search", "method": method} for method in ("GET", "POST")]
    root = {"type": "Catalog", "links": [*links, {"rel": "child", "href": "everything"}]}
    (web.folder / "api").write_text(json.dumps(root))
    first, second, old = (item({"visual": {"href": f"{name}.tif"}}, name, geometry=HERE) for name in "abc")
    old["properties"]["datetime"] = "2019-12-31T23:00:00Z"
    body = {"token": "2"} if merge else wanted | {"token": "2"}
    web.replies = [page(first, href="search", method="POST", body=body, merge=merge), page(second, old)]
    found = find_images([f"{web.url}/api"], Search(("ortho",), HERE, datetime(2020, 1, 1, tzinfo=UTC)))
    assert [each.name for each in found] == [f"{web.url}/a.tif", f"{web.url}/b.tif"]
    assert web.posted == [wanted, wanted | {"token": "2"}]
    assert set(web.requests) == {"/api"}


def test_a_search_by_get_keeps_its_conditions_and_a_saved_page_is_not_continued_without_them(web):
    first = page(
        item({"visual": {"href": "a.tif"}}), href=f"{web.url}/search", method="POST", body={"page": 2}, merge=True
    )
    (web.folder / "search").write_text(json.dumps(first))
    web.replies = [page()]
    list(find_images([f"{web.url}/search?collections=ortho"]))
    assert web.posted == [{"collections": ["ortho"], "page": 2}]
    assert "give the search itself" in found_in(web.folder, first)[-1].reason
    with pytest.raises(InvalidInputError, match="STAC"):
        find_images([web.folder], Search(("ortho",)))


def test_the_planetary_computers_files_are_signed_when_read_and_the_token_is_kept_nowhere(web, monkeypatch):
    monkeypatch.setattr(signing, "_BLOB", re.compile(rf"{web.url}/(?P<account>\w+)/(?P<container>\w+)/[^?]*"))
    monkeypatch.setattr(signing, "_SERVICE", f"{web.url}/token")
    for folder in ("token/naip", "naip/v2"):
        (web.folder / folder).mkdir(parents=True)
    write_raster(web.folder / "naip/v2/a.tif", GROUND)
    (web.folder / "item.json").write_text(json.dumps(item({"image": {"href": "naip/v2/a.tif"}})))
    [location] = find_images([f"{web.url}/item.json"])
    for token, expiry in (("sig=old", "2000-01-01T00:00:00Z"), ("sig=new", "2999-01-01T00:00:00Z")):
        (web.folder / "token/naip/v2").write_text(json.dumps({"token": token, "msft:expiry": expiry}))
        web.requests.clear()
        assert np.array_equal(tile_of(location).pixels, GROUND)
        assert set(web.requests) == {"/token/naip/v2", f"/naip/v2/a.tif?{token}"}
    assert web.requests.count("/token/naip/v2") == 1
    assert location.address == location.name == Location.of(f"{web.url}/naip/v2/a.tif").name
    assert not signing.is_needed(location.address, ["/a/catalog/of/my/own.json"])
