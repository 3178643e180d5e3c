"""Words for one kind of ground must draw the same ground."""

import pytest

from encoder_svc.things.names import cover_of, listed, parts_of
from skycaption.model.detection import COVER


@pytest.mark.parametrize(
    ("cover", "texts"),
    [
        ("trees", ["trees", "Tree canopy", "the canopy", "forests", "woods", "tree crowns"]),
        ("buildings", ["roofs", "houses", "building footprints"]),
        ("roads", ["road", "streets"]),
        ("paving", ["pavement", "paved areas"]),
        ("water", ["sea", "water bodies", "bodies of water"]),
        (None, ["pine forest", "dirt road", "swimming pools", "water tower"]),
    ],
)
def test_synonyms_name_one_kind_and_narrower_words_none(cover, texts):
    assert {cover_of(text) for text in texts} == {cover}


def test_no_name_is_of_two_kinds_and_the_head_knows_their_parts():
    for kind, facts in listed()["cover"].items():
        assert {cover_of(name) for name in (kind, *facts.get("names", ()))} == {kind}
        assert {*parts_of(kind)} <= {*COVER, "snow", "clouds"}
