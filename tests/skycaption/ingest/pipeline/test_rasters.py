"""Large georeferenced sources: scales, areas, times and failures partway."""

from datetime import UTC, datetime

import pytest
import rasterio
from shapely import union_all
from shapely.geometry import box, mapping, shape

from skycaption import Filter, Tiling, Window
from skycaption.errors import UnreadableImageError
from skycaption.gateway.v1.gateway_pb2 import GetOverviewRequest
from skycaption.imagery import Reader
from skycaption.ingest.recipe import Recipe
from skycaption.layers.areas import circle
from skycaption.limits import VERSION_BYTES
from tests.support.pictures import picture
from tests.support.rasters import noise, write_raster

pytestmark = pytest.mark.usefixtures("either_store")


@pytest.fixture
def scene(tmp_path):
    """512 m square, so 16 tiles of 128 m."""
    tags = {"TIFFTAG_DATETIME": "2024:05:31 12:00:00"}
    return write_raster(tmp_path / "scene.tif", noise(1024, 1024), tags=tags, tiled=True)


COARSE = Tiling("128m", overlap=0)


def inside_first_tile(client):
    first = next(item for item in client.items() if item.window == Window(0, 0, 256, 256))
    return mapping(shape(first.footprint).buffer(-1e-5))


def failing_at(monkeypatch, error, where):
    read = Reader.read

    def read_or_fail(reader, window):
        if where(window):
            raise error
        return read(reader, window)

    monkeypatch.setattr(Reader, "read", read_or_fail)


def test_a_dry_run_counts_the_tiles_and_stores_nothing(client, scene):
    report = client.index(scene, tiling=COARSE, dry_run=True)
    assert (report.planned_tiles, report.added, report.captioned_tiles) == (16, 1, 0)
    assert client.status().items == 0


def test_a_finer_scale_goes_beside_the_first_within_an_area_and_follows_the_file(client, scene):
    client.index(scene, tiling=COARSE)
    area = inside_first_tile(client)
    finer = client.index(scene, tiling=Tiling("64m", overlap=0), within=area)
    assert (finer.updated, finer.captioned_tiles, finer.items) == (1, 4, 20)
    scene.touch()
    assert client.index(scene).captioned_tiles == 0
    before = {item.id: item.vector for item in client.items(vectors=True)}
    write_raster(scene, noise(1024, 1024, seed=1))
    assert client.index(scene).captioned_tiles == 20
    after = {item.id: item.vector for item in client.items(vectors=True)}
    assert after.keys() == before.keys()
    assert all(after[key] != before[key] for key in before)


def test_a_run_without_an_area_completes_a_source_that_was_indexed_within_one(client, scene):
    assert client.index(scene, within=mapping(box(10, 10, 11, 11))).outside == 1
    part = client.index(scene, within=circle("3.001,45.153,10m")).items
    whole = client.index(scene)
    assert 0 < part < whole.items == part + whole.captioned_tiles


def test_an_indexed_source_outside_the_area_is_left_as_it_is(client, scene):
    client.index(scene, tiling=COARSE)
    report = client.index(scene, within=mapping(box(10, 10, 11, 11)), metadata={"district": "north"})
    assert (report.outside, report.updated, client.get(str(scene)).metadata) == (1, 0, {})


def test_a_source_takes_any_number_of_areas_and_remembers_where_they_were():
    recipe = Recipe()
    for step in range(300):
        recipe = Recipe.parse(recipe.extended(Recipe.asked(COARSE, mapping(box(step / 7, 1, step / 7 + 1, 2)))).text())
    assert len(recipe.text()) < VERSION_BYTES
    assert union_all([shape(scale.area) for scale in recipe.scales]).covers(box(0, 1, 299 / 7 + 1, 2))


def test_other_bands_replace_the_tiles_and_later_runs_keep_them(client, scene):
    client.index(scene, tiling=COARSE)
    swapped = client.index(scene, tiling=Tiling(bands="3,2,1"))
    assert (swapped.captioned_tiles, swapped.items) == (16, 16)
    assert client.index(scene).unchanged == 1


def test_empty_tiles_are_dropped_and_counted(client, tmp_path):
    pixels = noise(1024, 512)
    pixels[:, 768:] = 0
    report = client.index(write_raster(tmp_path / "edge.tif", pixels, nodata=0), tiling=COARSE)
    assert (report.items, report.empty_tiles) == (6, 2)


def stopped_halfway(client, scene, monkeypatch, **options):
    with monkeypatch.context() as patch:
        patch.setattr("skycaption.ingest.pipeline.readers._QUICK_SECONDS", 0)
        failing_at(patch, KeyboardInterrupt(), lambda window: window.y == 768)
        with pytest.raises(KeyboardInterrupt):
            client.index(scene, tiling=COARSE, **options)


def test_a_new_source_is_searched_as_it_comes_and_a_new_version_only_when_whole(client, scene, monkeypatch):
    monkeypatch.setattr("skycaption.ingest.pipeline.versions._SECONDS_BETWEEN_PARTS", 0)
    stopped_halfway(client, scene, monkeypatch, metadata={"site": "north"})
    assert {hit.window.y for hit in client.search("field", k=99, filter=Filter(metadata={"site": "north"}))} == {0, 256}
    resumed = client.index(scene)
    assert (resumed.updated, resumed.captioned_tiles, resumed.items, client.index(scene).unchanged) == (1, 8, 16, 1)

    before = list(client.items(vectors=True))
    write_raster(scene, noise(1024, 1024, seed=1))
    stopped_halfway(client, scene, monkeypatch)
    assert (list(client.items(vectors=True)), client.status().staged) == (before, 8)
    resumed = client.index(scene)
    assert (resumed.captioned_tiles, resumed.items, client.status().staged) == (8, 16, 0)


def test_a_file_that_changes_while_it_is_read_is_skipped_and_nothing_of_it_is_staged(client, scene, monkeypatch):
    failing_at(monkeypatch, None, lambda _: scene.touch())
    assert "changed while it was being read" in client.index(scene, tiling=COARSE).skipped[0].reason
    assert (client.status().sources, client.status().staged) == (0, 0)


def corrupt_one_block(path, seed):
    write_raster(path, noise(1024, 1024, seed) // 64 * 64 + 1, tiled=True, compress="deflate")
    with rasterio.open(path) as raster:
        offset = int(raster.get_tag_item("BLOCK_OFFSET_1_1", "TIFF", bidx=1))
    with path.open("r+b") as file:
        file.seek(offset)
        file.write(b"\xff" * 2000)


def test_a_corrupt_tile_is_named_on_every_run_and_the_rest_of_a_new_source_is_indexed(client, scene):
    corrupt_one_block(scene, seed=0)
    for captioned in (15, 0):
        report = client.index(scene, tiling=COARSE)
        assert (report.captioned_tiles, report.items) == (captioned, 15)
        assert "1 of its 16 tiles cannot be read" in report.skipped[0].reason


def test_a_whole_version_is_not_given_up_for_a_corrupt_one(client, scene):
    client.index(scene, tiling=COARSE)
    before = list(client.items(vectors=True))
    corrupt_one_block(scene, seed=1)
    assert len(client.index(scene).skipped) == 1
    assert list(client.items(vectors=True)) == before


def test_tiles_that_failed_once_are_filled_in_by_the_next_run(client, scene, monkeypatch):
    with monkeypatch.context() as patch:
        failing_at(patch, UnreadableImageError("the server failed"), lambda window: window.y == 256)
        assert client.index(scene, tiling=COARSE).items == 12
    mended = client.index(scene)
    assert (mended.captioned_tiles, mended.items, mended.skipped) == (4, 16, [])


def test_the_overview_covers_every_item_with_a_place(client, scene):
    client.index(scene, tiling=COARSE)
    client.add(picture(0))
    overview, items = client.stub.GetOverview(GetOverviewRequest()).overview, list(client.items())
    boxes = [box(cell.west, cell.south, cell.east, cell.north) for cell in overview.coverage]
    assert all(any(each.covers(shape(item.footprint)) for each in boxes) for item in items[:16])
    assert sum(cell.items for cell in overview.coverage) == 16
    assert sum(subject.items for subject in overview.subjects) == 17
    (example,) = client.get_items([overview.subjects[0].example])
    assert overview.subjects[0].text in {caption.text for caption in example.captions}
    assert overview.first_time.ToDatetime(UTC) == overview.last_time.ToDatetime(UTC) == items[0].time


def test_place_and_time_filters_test_real_outlines_and_count_what_they_cannot_test(client, scene):
    client.index(scene, tiling=COARSE)
    client.add(picture(0))
    tiles = {item.window: shape(item.footprint) for item in client.items() if item.footprint}
    corners = (tiles[Window(x, y, 256, 256)].centroid for x, y in ((0, 0), (768, 0), (768, 768)))
    ell = mapping(shape({"type": "LineString", "coordinates": [(p.x, p.y) for p in corners]}).buffer(1e-5))
    hits = client.search("field", k=100, filter=Filter(areas=[ell]))
    assert {hit.window for hit in hits} == {window for window in tiles if window.y == 0 or window.x == 768}
    assert (hits.without_place, hits.without_time) == (1, 0)
    assert {item.id for item in client.items(Filter(areas=[ell]))} == {hit.id for hit in hits}

    taken = hits[0].time
    assert taken.date() == datetime(2024, 5, 31, tzinfo=UTC).date()
    since, before = (client.search("field", k=100, filter=Filter(**{end: taken})) for end in ("since", "before"))
    assert (len(since), len(before), since.without_time, since.without_place) == (16, 0, 1, 0)
