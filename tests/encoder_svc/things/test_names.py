"""Singular, plural and near synonyms are one query."""

import pytest

from encoder_svc.things.names import listed, name_of


@pytest.mark.parametrize(
    "wordings",
    [
        ["building", "Buildings", "a house", "houses", "all the roofs"],
        ["bus", "buses", "coaches"],
        ["lorry", "lorries", "trucks"],
        ["aircraft", "planes", "an aeroplane"],
        ["blocks of flats", "apartment block"],
        ["gantry", "gantries"],
        ["hay box", "hay boxes"],
        ["car on a roof", "cars on a roof"],
    ],
)
def test_wordings_of_one_thing_are_one_name(wordings):
    assert len(set(map(name_of, wordings))) == 1


def test_every_listed_name_leads_to_its_own_kind_from_its_plural_too():
    for kind, facts in listed()["objects"].items():
        assert {name_of(name).kind for name in (kind, name_of(kind).plural, *facts.get("names", ()))} == {kind}


def test_a_narrower_name_has_the_size_of_its_kind_and_is_not_that_kind():
    red, car = name_of("red cars"), name_of("car")
    assert (red.kind, red.singular, red.usual_metres) == ("", "red car", car.usual_metres)
    assert name_of("car park").usual_metres == 0
