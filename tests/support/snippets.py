"""The code blocks of the docs."""

import re

from tests.support.data import ROOT


def snippets(page, language, containing=""):
    text = (ROOT / "docs" / page).read_text(encoding="utf-8")
    found = [code for code in re.findall(rf"^```{language}\n(.*?)^```$", text, re.M | re.S) if containing in code]
    assert found, f"{page} has no {language} block with {containing!r}"
    return found
