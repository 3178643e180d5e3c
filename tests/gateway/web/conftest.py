from contextlib import contextmanager

import pytest

from skycaption import Filter, Mark
from tests.support.browser import Visits
from tests.support.find_tab import LEFT
from tests.support.gardens import ROOFS, TILING, garden, write_garden


def _home(visits, site):
    opened = visits.open(site.link)
    opened.locator(".subjects").wait_for()
    return opened


@pytest.fixture(scope="session")
def _signed_in(browser, site):
    with Visits(browser) as visits:
        return _home(visits, site).context.storage_state()


@pytest.fixture
def page(request, visits, site):
    """The page, signed in, before any query. For a test that is marked `blank`, the tab has not gone to it yet."""
    if request.node.get_closest_marker("blank"):
        return visits.tab(site.url, storage_state=request.getfixturevalue("_signed_in"))
    return _home(visits, site)


@contextmanager
def _garden_in(site, folder):
    site.client.index(written := write_garden(folder / "a.tif", garden(ROOFS), left=LEFT, day=20), tiling=TILING)
    yield str(written)
    site.client.delete(*site.client.sources(Filter(sources=[str(folder)])))


@pytest.fixture
def path(site, tmp_path):
    """Seven roofs, far from the site's scenes and on a day of their own."""
    with _garden_in(site, tmp_path) as written:
        yield written


@pytest.fixture(scope="session")
def _taught_roofs(site, tmp_path_factory):
    folder = tmp_path_factory.mktemp("roofs")
    with _garden_in(site, folder) as written:
        marks = [*(Mark(True, written, x, y) for x, y in ROOFS[:4]), Mark(False, written, 90, 170)]
        site.client.teach(marks=marks, questions=0).finder.write(folder / "roofs.finder")
    return folder / "roofs.finder"


@pytest.fixture
def finder(_taught_roofs, path):
    """The file of one that has a "yes" on the first four roofs, and a "no" on the grass."""
    return _taught_roofs
