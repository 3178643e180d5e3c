"""From boxes to words, with the predictor that ships."""

import pytest

from captioner_svc.relations.prepositions import Predictor
from captioner_svc.relations.selection import arrange
from gateway.describe.phrases import NOTHING, Phrases, counted, word_areas
from skycaption.rpc.scenes import Box, Detection, Scene

HORSE, RIDER = ("horse", 0.2, 0.35, 0.8, 0.95), ("person", 0.42, 0.1, 0.6, 0.65)


def scene_of(*objects):
    return arrange([Detection(label, 0.99, Box(*box)) for label, *box in objects], 4 / 3, Predictor.load())


@pytest.mark.parametrize(
    ("objects", "phrase"),
    [
        ([], NOTHING),
        ([("elephant", 0.1, 0.1, 0.9, 0.9)], "an elephant"),
        ([("sheep", 0.1, 0.4, 0.4, 0.8), ("sheep", 0.5, 0.4, 0.8, 0.8)], "two sheep"),
        ([("bus", 0.1, 0.2, 0.7, 0.9), ("bus", 0.9, 0.4, 0.95, 0.45)], "a bus"),
        ([("person", n / 10, 0.3, (n + 1) / 10, 0.9) for n in range(9)], "many people"),
        ([HORSE, RIDER], "a person on a horse"),
        ([HORSE, RIDER, ("person", 0.85, 0.4, 0.98, 0.95)], "a person on a horse"),
        ([("horse", 0.4, 0.3, 0.95, 0.9), ("person", 0.15, 0.3, 0.35, 0.9)], "a person next to a horse"),
        ([("dining table", 0, 0.4, 1, 1), ("pizza", 0.3, 0.5, 0.7, 0.75)], "a pizza on a dining table"),
        ([("couch", 0.05, 0.3, 0.95, 0.95), ("cat", 0.4, 0.45, 0.65, 0.65)], "a cat on a couch"),
        ([RIDER, ("tennis racket", 0.55, 0.2, 0.7, 0.35)], "a person with a tennis racket"),
        ([HORSE, RIDER, ("dog", 0.78, 0.75, 0.98, 0.97)], "a person on a horse, and a dog next to the horse"),
        ([HORSE, RIDER, ("bottle", 0.9, 0.9, 0.92, 0.95)], "a person on a horse"),
    ],
)
def test_a_scene_reads_as_a_person_would_say_it(objects, phrase):
    assert Phrases.of(scene_of(*objects)).related == phrase


def test_the_order_of_detections_does_not_matter():
    assert scene_of(HORSE, RIDER) == scene_of(RIDER, HORSE)


def test_each_set_up_has_its_phrase_and_keywords():
    assert Phrases.of(scene_of(HORSE, RIDER)) == Phrases(
        "a person and a horse", "a person on a horse", "person horse", "person on horse"
    )


def test_labels_are_counted_in_good_english():
    said = [counted(*each) for each in (("bus", 2), ("knife", 3), ("skis", 1), ("couch", 5), ("umbrella", 1))]
    assert said == ["two buses", "three knives", "skis", "several couches", "an umbrella"]


def test_each_word_of_a_label_has_the_area_of_all_its_objects():
    bear = Detection("teddy bear", 1, Box(0, 0, 0.5, 0.5))
    assert word_areas(Scene((bear, bear))) == {"teddy": 0.5, "bear": 0.5, "bears": 0.5}
