"""The objects in a photo, and how they lie to each other."""

from dataclasses import asdict, dataclass
from typing import NamedTuple, Self

from skycaption.common.v1 import scene_pb2

# Beside the largest of its kind, an object this much smaller is background.
_BACKGROUND_AREA = 1 / 8


class Box(NamedTuple):
    """A rectangle in shares of the upright picture's width and height, from 0 to 1."""

    left: float
    top: float
    right: float
    bottom: float

    @property
    def area(self) -> float:
        return (self.right - self.left) * (self.bottom - self.top)

    def overlap(self, other: "Box") -> float:
        """The area that the two share."""
        across = min(self.right, other.right) - max(self.left, other.left)
        down = min(self.bottom, other.bottom) - max(self.top, other.top)
        return max(across, 0) * max(down, 0)


@dataclass(frozen=True, slots=True)
class Detection:
    label: str
    score: float
    box: Box


@dataclass(frozen=True, slots=True)
class Relation:
    """`subject` and `object` are positions among the scene's objects."""

    subject: int
    preposition: str
    object: int


@dataclass(frozen=True, slots=True)
class Scene:
    """Objects, the most prominent first, and the relations that describe them, the main one first."""

    objects: tuple[Detection, ...] = ()
    relations: tuple[Relation, ...] = ()

    def kinds(self) -> dict[str, list[int]]:
        """For each label, the positions of the objects that a person would count. The most prominent come first."""
        kinds: dict[str, list[int]] = {}
        for position, each in enumerate(self.objects):
            kind = kinds.setdefault(each.label, [])
            if not kind or each.box.area >= _BACKGROUND_AREA * self.objects[kind[0]].box.area:
                kind.append(position)
        return kinds

    @classmethod
    def of(cls, message: scene_pb2.Scene) -> Self:
        return cls(
            tuple(
                Detection(each.label, each.score, Box(each.box.left, each.box.top, each.box.right, each.box.bottom))
                for each in message.objects
            ),
            tuple(Relation(each.subject, each.preposition, each.object) for each in message.relations),
        )

    def message(self) -> scene_pb2.Scene:
        return scene_pb2.Scene(
            objects=[
                scene_pb2.Detection(label=each.label, score=each.score, box=scene_pb2.Box(**each.box._asdict()))
                for each in self.objects
            ],
            relations=[scene_pb2.Relation(**asdict(each)) for each in self.relations],
        )
