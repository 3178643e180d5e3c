import pytest


@pytest.fixture
def page(visits, site):
    """The page, signed in, before any query."""
    opened = visits.open(site.link)
    opened.locator(".subjects").wait_for()
    return opened
