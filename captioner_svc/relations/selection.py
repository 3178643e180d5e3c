"""Which of a photo's objects a description should name, in which order, and with which prepositions."""

import math
from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from captioner_svc.relations.geometry import Pairs
from captioner_svc.relations.prepositions import Predictor
from skycaption.rpc.scenes import Box, Detection, Relation, Scene

_ANIMALS = frozenset({"bird", "cat", "dog", "horse", "sheep", "cow", "elephant", "bear", "zebra", "giraffe"})
# People say these with a verb, such as "holds" or "wears", so data about prepositions has few examples of them.
_HELD = frozenset(
    {
        *("backpack", "umbrella", "handbag", "tie", "suitcase", "cell phone", "remote", "laptop", "book", "scissors"),
        *("frisbee", "sports ball", "kite", "baseball bat", "baseball glove", "tennis racket", "teddy bear"),
        *("bottle", "wine glass", "cup", "fork", "knife", "spoon", "bowl", "toothbrush", "hair drier"),
        *("banana", "apple", "sandwich", "orange", "broccoli", "carrot", "hot dog", "pizza", "donut", "cake"),
    }
)
# Synonyms pool their chances, or "next to" would lose to a rarer meaning that has only one name.
_WORDINGS = {
    **dict.fromkeys(("near", "beside", "by", "adjacent to"), "next to"),
    **dict.fromkeys(("below", "beneath"), "under"),
    "on the top of": "on",
    "over": "above",
    "inside": "in",
    "in the front of": "in front of",
    "on the left of": "to the left of",
    "on the right of": "to the right of",
}
_LIVING_WEIGHT = 4
_THIRD_KIND_PROMINENCE = 0.04


def arrange(detections: Sequence[Detection], aspect: float, predictor: Predictor) -> Scene:
    """Relates the two most prominent kinds of object, and a third to one of them if it is large enough."""
    scene = Scene(tuple(sorted(detections, key=_prominence, reverse=True)))
    objects, kinds = scene.objects, list(scene.kinds().values())
    if len(kinds) < 2:
        return scene
    # People speak of the living thing first, and else of the smaller one: a cup on a table, not a table under a cup.
    figure, ground = sorted(kinds[:2], key=lambda kind: (-_life(objects[kind[0]]), objects[kind[0]].box.area))
    relations = _relate(objects, figure, ground, aspect, predictor)
    if len(kinds) > 2 and _prominence(objects[kinds[2][0]]) >= _THIRD_KIND_PROMINENCE:
        named = sorted({position for each in relations for position in (each.subject, each.object)})
        relations += _relate(objects, kinds[2], [_closest(objects, kinds[2][0], named)], aspect, predictor)
    return Scene(objects, tuple(relations))


def _relate(
    objects: Sequence[Detection], figures: Sequence[int], grounds: Sequence[int], aspect: float, predictor: Predictor
) -> list[Relation]:
    """Each figure with its closest ground, if they lie as the pair does that is most clearly together."""
    couples = [(figure, _closest(objects, figure, grounds)) for figure in figures]
    couples.sort(key=lambda couple: -_closeness(objects[couple[0]].box, objects[couple[1]].box)[0])
    found = [Relation(a, _preposition(objects[a], objects[b], aspect, predictor), b) for a, b in couples]
    kept = [each for each in found if each.preposition == found[0].preposition]
    if kept[0].preposition in ("on", "with"):
        # An onlooker is not on the horse, and does not share the racket.
        return [kept[0], *(each for each in kept[1:] if objects[each.subject].box.overlap(objects[each.object].box))]
    return kept


def _preposition(subject: Detection, other: Detection, aspect: float, predictor: Predictor) -> str:
    can_hold = subject.label == "person" or (subject.label in _ANIMALS and other.box.area < subject.box.area / 4)
    if can_hold and other.label in _HELD:
        return "with"
    pairs = Pairs(np.array([subject.box]), np.array([other.box]), np.array([aspect]))
    pooled: dict[str, float] = defaultdict(float)
    for name, chance in zip(
        predictor.prepositions, predictor.chances([subject.label], [other.label], pairs)[0], strict=True
    ):
        pooled[_WORDINGS.get(name, name)] += chance
    return max(pooled, key=pooled.__getitem__)


def _closest(objects: Sequence[Detection], position: int, others: Sequence[int]) -> int:
    return max(others, key=lambda other: _closeness(objects[position].box, objects[other].box))


def _closeness(first: Box, second: Box) -> tuple[float, float]:
    """Overlap comes first, and then the nearness of the centres."""
    centres = [(box.left + box.right, box.top + box.bottom) for box in (first, second)]
    return first.overlap(second), -math.dist(*centres)


def _life(detection: Detection) -> int:
    return 2 if detection.label == "person" else int(detection.label in _ANIMALS)


def _prominence(detection: Detection) -> float:
    return detection.box.area * detection.score * (_LIVING_WEIGHT if _life(detection) else 1)
