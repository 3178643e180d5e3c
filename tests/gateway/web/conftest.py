import pytest

from skycaption import Filter
from tests.support.gardens import ROOFS, TILING, garden, write_garden

LEFT = 10_000
ON_THE_DAY = {"since": "2024-05-20T00:00:00Z"}


@pytest.fixture
def path(site, tmp_path):
    """Seven roofs, far from the site's scenes and on a day of their own."""
    site.client.index(written := write_garden(tmp_path / "a.tif", garden(ROOFS), left=LEFT, day=20), tiling=TILING)
    yield str(written)
    site.client.delete(*site.client.sources(Filter(sources=[str(tmp_path)])))


@pytest.fixture
def page(visits, site):
    """The page, signed in, before any query."""
    opened = visits.open(site.link)
    opened.locator(".subjects").wait_for()
    return opened
