"""STAC items as catalogs really write them, and APIs as they really page."""

import json
import re
import threading
from datetime import UTC, datetime, timedelta

import numpy as np
import pytest
from shapely.geometry import box, mapping, shape

from skycaption.errors import InvalidInputError
from skycaption.imagery import Location, Search, SetAside, find_images, open_image
from skycaption.imagery.stac.access import Access
from skycaption.imagery.stac.items import images_of
from skycaption.imagery.storage import remote, signing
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


def collection(name, *links, bbox=(-180, -90, 180, 90), interval=(None, None)):
    extent = {"spatial": {"bbox": [bbox]}, "temporal": {"interval": [interval]}}
    return {
        "type": "Collection",
        "id": name,
        "extent": extent,
        "links": [{"rel": rel, "href": to} for rel, to in links],
    }


def publish(web, **documents):
    for name, document in documents.items():
        (web.folder / f"{name}.json").write_text(json.dumps(document))
    return f"{web.url}/{next(iter(documents))}.json"


def scene(name):
    return item({"visual": {"href": f"{name}.tif"}}, name, geometry=HERE)


def names(found):
    return [each.name.rpartition("/")[2] for each in found]


@pytest.mark.parametrize(
    ("search", "wanted"),
    [
        (Search(("flood",)), ["a"]),
        (Search(("flight",)), ["a"]),
        (Search(("town", "root")), ["a", "b", "c"]),
        (Search(area=HERE), ["a", "c"]),
        (Search(since=datetime(2020, 1, 1, tzinfo=UTC)), ["a", "b"]),
    ],
)
def test_only_the_items_of_collections_that_may_match_are_fetched(web, search, wanted):
    root = publish(
        web,
        root=collection("root", *(("child", f"{name}.json") for name in ("flood", "fiji", "town")))
        | {"type": "Catalog"},
        flood=collection("flood", ("child", "flight.json")),
        flight=collection("flight", ("item", "a.json"), bbox=(2, 44, 0, 4, 46, 900)),
        fiji=collection("fiji", ("item", "b.json"), bbox=(177, -19, -178, -16)),
        town=collection("town", ("item", "c.json"), interval=(None, "2018-01-01T00:00:00Z")),
        **{name: scene(name) for name in "abc"},
    )
    assert names(find_images([root], search)) == [f"{name}.tif" for name in wanted]
    assert sorted(each[1] for each in web.requests if len(each) == len("/a.json")) == wanted


def test_items_are_fetched_side_by_side_and_listed_in_order(web, monkeypatch):
    items = {f"n{number}": scene(f"n{number}") for number in range(16)}
    root = publish(web, root=collection("root", *(("item", f"{name}.json") for name in items)), **items)
    together, download = threading.Barrier(8, timeout=20), remote.download

    def waiting(url, *arguments, **options):
        if url != root:
            together.wait()
        return download(url, *arguments, **options)

    monkeypatch.setattr(remote, "download", waiting)
    assert names(find_images([root])) == [f"{name}.tif" for name in items]


def test_a_landing_page_leads_by_its_list_of_collections_to_the_finest_picture_of_each_item(web):
    assets = {f"{gsd}.tif": {"href": f"{gsd}.tif", "eo:gsd": gsd} for gsd in (2.0, 0.1)}
    root = publish(
        web,
        root={"stac_version": "0.9.0", "id": "ch", "links": [{"rel": "data", "href": "first.json"}]},
        first={"collections": [collection("maps")], "links": [{"rel": "next", "href": "second.json"}]},
        second={"collections": [collection("ortho", ("items", "items.json"))]},
        items=page(item(assets, version="0.9.0")),
    )
    chosen, aside = find_images([root])
    assert (names([chosen]), aside.instead) == (["0.1.tif"], chosen.name)


@pytest.mark.parametrize(
    "said",
    [
        {"storage:requester_pays": True},
        {"storage:refs": ["aws"], "storage:schemes": {"aws": {"requester_pays": True}}},
    ],
)
def test_a_bucket_that_bills_is_read_only_once_the_user_accepts_that(tmp_path, monkeypatch, said):
    document = item({"image": {"href": "s3://naip-analytic/a.tif", **said}})
    monkeypatch.delenv("AWS_REQUEST_PAYER", raising=False)
    [skipped] = found_in(tmp_path, document)
    assert re.search("bills you.*AWS_REQUEST_PAYER=requester", skipped.reason)
    monkeypatch.setenv("AWS_REQUEST_PAYER", "requester")
    assert [each.name for each in images_of(document, "item.json", {}, Search(), Access())] == [
        "s3://naip-analytic/a.tif"
    ]


@pytest.mark.parametrize(
    ("answer", "is_closed"), [("picture", False), ("sign-in page", True), (401, True), (404, False)]
)
def test_a_link_that_wants_a_login_makes_way_for_its_copy_in_a_store(web, answer, is_closed):
    write_raster(web.folder / "a.tif", GROUND)
    if answer == "sign-in page":
        (web.folder / "a.tif").write_text("<!DOCTYPE html><title>Sign in</title>")
    web.faults = [answer] * 9 if isinstance(answer, int) else []
    document = item({"visual": {"href": f"{web.url}/a.tif", "alternate": {"s3": {"href": "s3://landsat/a.tif"}}}})
    access = Access()
    found = [each.name for _ in range(3) for each in images_of(document, "item.json", {}, Search(), access)]
    assert found == ["s3://landsat/a.tif" if is_closed else f"{web.url}/a.tif"] * 3
    assert web.requests.count("/a.tif") == (3 if answer == 404 else 1)


def test_a_busy_api_is_waited_for_and_loses_no_page(web, waits):
    first = publish(web, first=page(scene("a"), href="second.json"), second=page(scene("b")))
    web.faults = [None, *[503] * 6]
    assert names(find_images([first])) == ["a.tif", "b.tif"]
    assert waits == pytest.approx([1.6, 3.2, 6.4, 12.8, 25.6])
    web.faults = [None, *[503] * 9]
    assert "any later ones are left out" in list(find_images([first]))[-1].reason


def test_a_busy_token_service_is_waited_for_only_when_no_good_token_is_held(web, waits, monkeypatch):
    monkeypatch.setenv("PC_SDK_SAS_URL", web.url)
    (web.folder / "naip").mkdir()
    soon = datetime.now(UTC) + timedelta(minutes=10)
    (web.folder / "naip/v2").write_text(json.dumps({"token": "sig=held", "msft:expiry": soon.isoformat()}))
    url, web.faults = "https://naip.blob.core.windows.net/v2/a.tif", [429] * 6
    assert (signing.sign(url), sum(waits) > 40) == (f"{url}?sig=held", True)
    web.faults, waits[:] = [429] * 99, []
    assert [signing.sign(url) for _ in range(5)] == [f"{url}?sig=held"] * 5
    assert (len(web.faults), sum(waits) < 1) == (96, True)
