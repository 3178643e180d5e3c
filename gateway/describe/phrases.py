"""A scene in plain English: the paper's first stage."""

from collections import defaultdict
from dataclasses import dataclass
from itertools import groupby
from typing import Self

from skycaption.rpc.scenes import Scene
from skycaption.text.tokeniser import tokenise

NOTHING = "no recognisable objects"

_NUMBERS = {2: "two", 3: "three", 4: "four", 5: "several", 6: "several"}
_PLURALS = {"person": "people", "knife": "knives", "mouse": "mice", "sheep": "sheep"}
_UNCOUNTED = frozenset({"skis", "scissors", "broccoli"})


@dataclass(frozen=True, slots=True)
class Phrases:
    """`listed` is G's "a person and a horse", and `related` is GP's "a person on a horse". Each has its keywords."""

    listed: str
    related: str
    labels: str
    related_labels: str

    @classmethod
    def of(cls, scene: Scene) -> Self:
        kinds = scene.kinds()
        if not kinds:
            return cls(NOTHING, NOTHING, "", "")
        if not scene.relations:
            label = scene.objects[0].label
            alone = counted(label, len(kinds[label]))
            return cls(alone, alone, label, label)

        label_at = [each.label for each in scene.objects]
        named: list[str] = []
        clauses = []
        for (subject, preposition, other), group in groupby(
            scene.relations, lambda each: (label_at[each.subject], each.preposition, label_at[each.object])
        ):
            subjects, others = map(set, zip(*((each.subject, each.object) for each in group), strict=True))
            is_new = other not in named
            ground = counted(other, len(others)) if is_new or len(kinds[other]) > 1 else f"the {other}"
            clauses.append(f"{counted(subject, len(subjects))} {preposition} {ground}")
            named += [subject, other] if is_new else [subject]
        *others_listed, last = (counted(label, len(kinds[label])) for label in named)
        return cls(
            listed=f"{', '.join(others_listed)} and {last}",
            related=", and ".join(clauses),
            # A search engine wants every keyword, and finds few pages with three objects.
            labels=" ".join(named[:2]),
            related_labels=f"{named[0]} {scene.relations[0].preposition} {named[1]}",
        )


def plural(label: str) -> str:
    if label in _UNCOUNTED:
        return label
    return _PLURALS.get(label) or label + ("es" if label.endswith(("s", "sh", "ch", "x")) else "s")


def counted(label: str, number: int) -> str:
    if label in _UNCOUNTED:
        return label
    if number == 1:
        return f"{'an' if label[0] in 'aeiou' else 'a'} {label}"
    return f"{_NUMBERS.get(number, 'many')} {plural(label)}"


def word_areas(scene: Scene) -> dict[str, float]:
    """The paper's R: for each word of a label or of its plural, the share of the photo that those objects cover."""
    areas: dict[str, float] = defaultdict(float)
    for each in scene.objects:
        for word in {*tokenise(each.label), *tokenise(plural(each.label))}:
            areas[word] = min(areas[word] + each.box.area, 1)
    return dict(areas)
