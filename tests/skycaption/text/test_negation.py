import random

import pytest

from skycaption.text.change_words import read_change
from skycaption.text.negation import read_wish
from skycaption.text.tokeniser import tokenise


@pytest.mark.parametrize(
    ("text", "wanted", "avoided"),
    [
        ("Houses WITHOUT a swimming pool!", "houses", ["a swimming pool"]),
        ("a car park with no cars in it", "a car park", ["cars"]),
        ("water but not boats", "water", ["boats"]),
        ("harbour, no boats", "harbour", ["boats"]),
        ("harbour (no boats)", "harbour", ["boats"]),
        ("houses that don't have a pool", "houses", ["a pool"]),
        ("houses that do not have any trees around them", "houses", ["trees"]),
        ("a road where there are no cars", "a road", ["cars"]),
        ("houses without a pool near a lake", "houses near a lake", ["a pool"]),
        ("houses without a pool and with a garden", "houses and with a garden", ["a pool"]),
        ("houses, no pool, red roofs", "houses red roofs", ["pool"]),
        ("a road with no cars and many trees", "a road and many trees", ["cars"]),
        ("fields without trees, roads or buildings", "fields", ["trees", "roads", "buildings"]),
        ("fields without trees and roads", "fields", ["trees", "roads"]),
        ("fields with no trees and no roads", "fields", ["trees", "roads"]),
        ("fields with neither trees nor roads", "fields", ["trees", "roads"]),
        ("houses without solar panels on the roof", "houses", ["solar panels on the roof"]),
        ("no cars on the road", "the road", ["cars"]),
        ("without boats, open water", "open water", ["boats"]),
        ("boats not in a harbour", "boats", ["a harbour"]),
        ("houses far from a road", "houses", ["a road"]),
        ("roofs that are not red", "roofs", ["red roofs"]),
        ("sports fields except tennis courts", "sports fields", ["tennis courts"]),
        ("maisons sans piscine", "maisons", ["piscine"]),
        ("Häuser ohne Pool", "häuser", ["pool"]),
        ("casas sin piscina", "casas", ["piscina"]),
        ("no trees", "", ["trees"]),
    ],
)
def test_what_a_sentence_rules_out_is_avoided(text, wanted, avoided):
    assert read_wish(text) == (wanted, tuple(avoided))


@pytest.mark.parametrize(
    "text",
    [
        "boats in a harbour, and snow to the north",
        "houses not far from a road",
        "not only boats but also cars",
        "no more than two planes",
        "runway No. 27",
        "a no-till field",
        'a "no parking" sign',
        "a casino by a knot of roads",
        "yes or no",
        "खेत और नदी",
    ],
)
def test_other_sentences_are_read_as_they_stand(text):
    assert read_wish(text) == (" ".join(tokenise(text)), ())


def test_any_jumble_of_words_is_split_into_its_own_words():
    rng = random.Random(0)
    words = [*tokenise("no not without and or but with near in it red pool houses any"), *',"-?']
    for _ in range(2000):
        text = " ".join(rng.choices(words, k=rng.randint(1, 12)))
        wanted, avoided = read_wish(text)
        assert all(avoided)
        assert set(tokenise(" ".join((wanted, *avoided)))) <= set(tokenise(text))


@pytest.mark.parametrize(
    ("text", "thing", "appeared", "vanished"),
    [
        ("New buildings", "buildings", True, False),
        ("newly built houses", "houses", True, False),
        ("swimming pools that have been added", "swimming pools", True, False),
        ("construction of a road", "road", True, False),
        ("new construction", "buildings", True, False),
        ("buildings that were demolished", "buildings", False, True),
        ("loss of trees", "trees", False, True),
        ("deforestation", "trees", False, True),
        ("boats that are no longer there", "boats", False, True),
        ("new or demolished buildings", "buildings", True, True),
        ("changes in buildings", "buildings", False, False),
        ("what has changed?", "", False, False),
        ("a construction site", "a construction site", False, False),
        ("built-up area", "built up area", False, False),
    ],
)
def test_a_question_about_change_names_a_thing_and_what_happened_to_it(text, thing, appeared, vanished):
    assert read_change(text) == (thing, appeared, vanished)
