import re
from urllib.parse import unquote, urlsplit

import pytest

from tests.support.data import ROOT

PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted(ROOT.glob("docs/**/*.md"))]
CARDS = sorted(card for package in ROOT.glob("*/__init__.py") for card in package.parent.glob("**/README.md"))


def prose(page):
    return re.sub(r"^```.*?^```$", "", page.read_text(encoding="utf-8"), flags=re.M | re.S)


def anchors(page):
    """As GitHub makes them from headings."""
    headings = re.findall(r"^#+ (.*)", prose(page), re.M)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def links(page):
    """Each relative link's file and anchor."""
    targets = map(urlsplit, re.findall(r"\]\(([^)\s]+)\)", prose(page)))
    return [
        ((page.parent / unquote(each.path)).resolve() if each.path else page, each.fragment)
        for each in targets
        if not each.scheme
    ]


@pytest.mark.parametrize("page", PAGES + CARDS, ids=lambda page: str(page.relative_to(ROOT)))
def test_every_link_leads_to_a_file_and_a_heading(page):
    broken = [
        f"{file}#{anchor}"
        for file, anchor in links(page)
        if not file.exists() or (anchor and anchor not in anchors(file))
    ]
    assert not broken


def test_the_readme_lists_every_page():
    assert set(ROOT.glob("docs/**/*.md")) <= {file for file, _ in links(ROOT / "README.md")}
