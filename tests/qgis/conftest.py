from types import SimpleNamespace

import geopandas
import pytest
import shapely

from scripts.build_qgis_plugin import build
from skycaption import Client, Mark, Tiling
from tests.qgis.desktop import desktop
from tests.qgis.garden import box_in
from tests.support.flights import fly, landscape, paint
from tests.support.gardens import ROOFS, TILING, garden, write_garden
from tests.support.processes import Background
from tests.support.rasters import UTM
from tests.support.site import READER


@pytest.fixture(scope="session")
def _qgis(tmp_path_factory):
    with desktop(tmp_path_factory.mktemp("qgis")) as running:
        assert running.install(build(tmp_path_factory.mktemp("dist")))
        running.resize(1400, 1000)
        yield running
        assert [each for each in running.proxy.seen if not each.startswith(running.proxy.server or " ")] == []


@pytest.fixture
def qgis(_qgis):
    """With an empty project, and the plugin just started."""
    _qgis.new_project()
    assert not _qgis.restart_plugin(afresh=True)
    return _qgis


@pytest.fixture
def proxy(served, qgis):
    """The panel's calls go through it, to a server that was added."""
    proxy = qgis.proxy
    proxy.server = served.url
    assert qgis.unlock_store("a master password")
    qgis.press("question.server.add", [served.url, READER])
    yield proxy
    proxy.release()
    if qgis.stored_keys():
        qgis.press("question.server.forget")


@pytest.fixture(scope="session")
def roofs(served):
    """A finder for the garden's, as the tiny model knows words only for kinds of ground."""
    return served.client.teach(marks=[Mark(True, str(served.garden), x, y) for x, y in ROOFS[:5]], questions=0).finder


@pytest.fixture
def finder(roofs, tmp_path):
    roofs.write(tmp_path / "roofs.finder")
    return tmp_path / "roofs.finder"


@pytest.fixture
def parcels(tmp_path):
    """In Lambert-93: the garden's west and east, which leave out its southernmost roof, and one far off."""
    boxes = {"007": (0, 0, 130, 200), "=east": (130, 0, 256, 200), "far": (900, 0, 950, 50)}
    shapes = [shapely.box(*box_in(UTM, *each)) for each in boxes.values()]
    frame = geopandas.GeoDataFrame({"parcel": list(boxes), "share": [1, 2, 3]}, geometry=shapes, crs=UTM)
    frame.to_crs("EPSG:2154").to_file(tmp_path / "parcels.gpkg")
    return tmp_path / "parcels.gpkg"


@pytest.fixture(scope="session")
def _rebuilt(tmp_path_factory):
    folder = tmp_path_factory.mktemp("rebuilt")
    flights = ((ROOFS[:4], 10), (ROOFS[1:6], 20))
    return [write_garden(folder / f"{day}.tif", garden(roofs), left=20_000, day=day) for roofs, day in flights]


@pytest.fixture
def rebuilt(served, _rebuilt):
    """Another garden, which from 10 to 20 May loses its first roof and gains the fifth and sixth."""
    served.client.index(_rebuilt, tiling=TILING)
    yield _rebuilt
    served.client.delete(*map(str, _rebuilt))


@pytest.fixture(scope="session")
def served(tmp_path_factory, tiny):
    """In May 2024 a garden of seven roofs, 5 km east of the origin. At the origin, a town is built by 2019."""
    folder = tmp_path_factory.mktemp("served")
    options = ["--listen", "127.0.0.1:0", "--http", "127.0.0.1:0", "--archive", folder / "archive", "--model", tiny]
    with Background("serve", *options, SKYCAPTION_READ_KEYS=READER) as server, Client(server.ready()) as client:
        roofs = write_garden(folder / "garden.tif", garden(ROOFS), left=10_000)
        client.index(roofs, tiling=TILING)
        before = fly(folder / "2017.tif", landscape(), "2017-06-01")
        town = paint(landscape(), "town", 128, 64, 64, 48)
        after = fly(folder / "2019.tif", town, "2019-05-03", metres=0.5, crs="EPSG:3857", turn=10)
        client.index([before, after], tiling=Tiling("32m"))
        url = server.line_with("in your browser").split()[-1].partition("#")[0]
        yield SimpleNamespace(client=client, url=url, garden=roofs, before=before, after=after)
