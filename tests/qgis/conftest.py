from types import SimpleNamespace

import pytest

from scripts.build_qgis_plugin import build
from skycaption import Client, Mark, Tiling
from tests.qgis.desktop import desktop
from tests.support.flights import fly, landscape, paint
from tests.support.gardens import ROOFS, TILING, garden, write_garden
from tests.support.processes import Background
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
    assert not _qgis.restart_plugin()
    return _qgis


@pytest.fixture
def finder(served, tmp_path):
    """The file of one for the garden's roofs, as the tiny model knows words only for kinds of ground."""
    taught = served.client.teach(marks=[Mark(True, str(served.garden), x, y) for x, y in ROOFS[:5]])
    taught.finder.write(tmp_path / "roofs.finder")
    return tmp_path / "roofs.finder"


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
