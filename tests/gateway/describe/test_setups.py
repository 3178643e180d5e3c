"""The seven set-ups and the default, for a photo whose scene is given and pages that are fixed."""

import numpy as np
import pytest

from gateway.describe.describer import Options, describe
from gateway.describe.page_text import Page, UnusableError
from gateway.describe.providers.base import Found
from gateway.describe.ranking import Ranking
from skycaption.client.results.descriptions import Quote
from skycaption.client.setups import Setup
from skycaption.errors import InvalidInputError
from skycaption.rpc.scenes import Box, Detection, Relation, Scene
from tests.support.tiny_model import draw_scene

RIDING = Scene(
    (Detection("horse", 1, Box(0.2, 0.3, 0.8, 0.9)), Detection("person", 1, Box(0.4, 0.1, 0.6, 0.6))),
    (Relation(1, "on", 0),),
)
RAMBLING = "Buy a horse or sell a horse or insure a horse with us today."
PAGES = [Page("shop", (), (RAMBLING, "We ship everywhere.")), Page("farm", ("A person rides a horse.",))]
PHOTO = draw_scene("forest")


class Seeing:
    """The tiny model's engine, in which the detector's answer is given."""

    def __init__(self, engine, scene=RIDING, reads_text=True):
        self._engine, self._scene, self.reads_text, self.embedded = engine, scene, reads_text, []

    def __getattr__(self, name):
        return getattr(self._engine, name)

    def scene(self, *_):
        return self._scene

    def text_vectors(self, texts):
        self.embedded += texts
        return self._engine.text_vectors(texts)


class ItemIndex:
    name = "shelf"

    def __init__(self, pages=PAGES, takes_image=True, takes_keywords=True):
        self.pages, self.takes_image, self.takes_keywords, self.searches = pages, takes_image, takes_keywords, []

    def find(self, search):
        self.searches.append((search.keywords, search.pages))
        if self.pages is None:
            raise UnusableError("it is closed")
        return Found(self.pages, search.keywords)


@pytest.mark.parametrize(
    ("setup", "text", "searches"),
    [
        ("G", "a person and a horse", []),
        ("GP", "a person on a horse", []),
        ("R", RAMBLING, [("", 30)]),
        ("GR", RAMBLING, [("person horse", 35)]),
        ("GRS", RAMBLING, [("person horse stock photos", 25)]),
        ("GPR", RAMBLING, [("person on horse", 15)]),
        ("GPRS", RAMBLING, [("person on horse stock photos", 15)]),
    ],
)
def test_each_of_the_papers_set_ups_searches_as_the_paper_does(engine, setup, text, searches):
    shelf = ItemIndex(PAGES[:1])
    description = describe(Seeing(engine), PHOTO, shelf, Options(Setup(setup)))
    assert (description.text, description.page, shelf.searches) == (text, "shop" if searches else None, searches)


@pytest.mark.parametrize(("pages", "why"), [([], "No usable page"), (None, "'shelf' failed (it is closed)")])
@pytest.mark.parametrize("setup", [Setup.DEFAULT, Setup.GPR])
def test_with_no_page_the_answer_is_the_phrase_and_says_so(engine, setup, pages, why):
    description = describe(Seeing(engine), PHOTO, ItemIndex(pages), Options(setup))
    assert (description.text, description.page) == ("a person on a horse", None)
    assert why in description.notes[0]


def test_what_a_provider_or_a_model_cannot_do_is_refused_or_noted(engine):
    with pytest.raises(InvalidInputError, match="Name a provider"):
        describe(Seeing(engine), PHOTO, None, Options(Setup.GR))
    with pytest.raises(InvalidInputError, match="needs some"):
        describe(Seeing(engine), PHOTO, ItemIndex(takes_image=False), Options(Setup.R))
    with pytest.raises(InvalidInputError, match="cannot compare a sentence"):
        describe(Seeing(engine, reads_text=False), PHOTO, ItemIndex(), Options())
    assert "photo alone" in describe(Seeing(engine), PHOTO, ItemIndex(takes_keywords=False), Options(Setup.GR)).notes[0]


def test_only_the_sentences_nearest_by_wmd_are_compared_with_the_photo(engine):
    near = "several boats in a harbour"
    page = Page("a", (), ("many green trees in a forest", near, "boats", "white snow covers a mountain", "boats " * 40))
    seeing, vector = Seeing(engine), engine.picture_vectors([PHOTO])[0]
    ranking = Ranking(shortlist=1, leading=0)
    (quote,) = ranking.rank(seeing, [page], "boats harbour", vector)
    assert seeing.embedded == [near]
    assert quote.cosine == pytest.approx(engine.text_vectors([near])[0] @ vector)
    assert quote.score == pytest.approx(
        quote.cosine - ranking.wmd_weight * engine.distances("boats harbour", [near])[0]
    )


def test_a_sentence_must_fit_the_photo_better_than_the_phrase_does(engine):
    across = engine.text_vectors(["a boat"])[0]
    quotes = [Quote("near in words", "a", 0.2, cosine=0.29), Quote("fitting", "b", 0.1, cosine=0.35)]
    ranking = Ranking(margin=0.01, least_cosine=0.1)
    assert ranking.best_fit(engine, quotes, "a boat", 0.3 * across) is quotes[1]
    assert ranking.best_fit(engine, quotes, "a boat", 0.345 * across) is None
    assert ranking.best_fit(engine, quotes, None, np.zeros_like(across)) is quotes[0]
    assert Ranking(least_cosine=0.4).best_fit(engine, quotes, None, np.zeros_like(across)) is None
