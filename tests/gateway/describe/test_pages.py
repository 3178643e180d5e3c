import gzip

import pytest

from gateway.describe.page_text import Page, UnusableError
from skycaption_lab.evaluation.describing.data import PageRow, read_rows
from skycaption_lab.evaluation.describing.extraction import precision_and_recall, score_extraction
from tests.support.data import DATA, needs_data

STORY = "Dr. Lee rode 3.5 km along the beach on Monday. Her horse, a grey mare, did not seem to mind the waves at all."
PAGE = f"""<html><head><meta charset="iso-8859-1"><script>var tracker = "Secret words.";</script></head><body>
<nav><img src="logo.png" alt="Our logo"><a href="/">Home</a> <a href="/shop">Buy our saddles today</a></nav>
<article><h1>A day out</h1>
<figure><img src="a.jpg" alt="A grey mare &amp; her rider">
<figcaption>Outside the <b>café</b><!-- x --><style>@x;</style>
at dawn<br>Photo: the club</figcaption></figure>
<p>{STORY}</p><p>{"The tide was out, and the sand was firm enough for a long gallop to the pier. " * 3}</p></article>
<footer>All rights reserved.</footer></body></html>""".encode("iso-8859-1")


def test_a_page_gives_its_captions_alt_text_and_main_sentences():
    page = Page.parse("a", PAGE)
    assert page.captions == ("Outside the café at dawn", "Photo: the club", "A grey mare & her rider")
    assert "Dr. Lee rode 3.5 km along the beach on Monday." in page.text


def test_menus_scripts_and_footers_are_left_out():
    text = " ".join(Page.parse("a", PAGE).sentences)
    assert [word for word in ("logo", "saddles", "Secret", "rights") if word in text] == []


@pytest.mark.parametrize("content", [b"", b"\x89PNG\r\n\x1a\n\0\0", b"<html><body><p>... !</p></body></html>"])
def test_what_has_no_words_is_unusable(content):
    with pytest.raises(UnusableError):
        Page.parse("a", content)


def test_a_page_that_is_a_compressed_file_is_not_unpacked():
    with pytest.raises(UnusableError):
        Page.parse("a", gzip.compress(PAGE * 20, mtime=0))


def test_extraction_is_scored_by_runs_of_four_words():
    assert precision_and_recall("a b c d e x", "A b c d, e f g") == (2 / 3, 2 / 4)


@needs_data
def test_main_text_is_found_better_than_by_boilerpipe():
    ours, theirs = (
        row["F1"].value
        for row in reversed(
            list(score_extraction(DATA / "pages", read_rows(DATA / "pages", "pages", PageRow)).rows.values())
        )
    )
    assert ours > max(theirs, 0.9)
