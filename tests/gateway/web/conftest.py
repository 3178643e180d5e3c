import pytest

from tests.support.browser import Visits, chromium
from tests.support.site import served_site


@pytest.fixture(scope="session")
def browser():
    with chromium() as opened:
        yield opened


@pytest.fixture
def visits(browser):
    with Visits(browser) as made:
        yield made


@pytest.fixture(scope="session")
def site(tmp_path_factory, tiny):
    with served_site(tmp_path_factory.mktemp("site"), tiny) as running:
        yield running


@pytest.fixture
def page(visits, site):
    """The page, signed in, before any query."""
    opened = visits.open(site.link)
    opened.locator(".subjects").wait_for()
    return opened
