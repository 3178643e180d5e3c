"""Images and what is labelled in them."""

from dataclasses import dataclass
from pathlib import Path
from typing import Self

from skycaption.client.queries import naming
from skycaption.errors import InvalidInputError
from skycaption.imagery import Location, Window, open_image
from skycaption_lab.data.layouts import SPLITS


@dataclass(frozen=True, slots=True)
class Box:
    """One object, in pixels of the upright image from its top left corner."""

    label: str
    left: float
    top: float
    right: float
    bottom: float
    polygon: tuple[tuple[float, float], ...] = ()

    @classmethod
    def within(cls, size: tuple[int, int], label: str, left: float, top: float, right: float, bottom: float) -> Self:
        """The part that lies in an image of this size."""
        box = cls(" ".join(label.split()), max(left, 0), max(top, 0), min(right, size[0]), min(bottom, size[1]))
        if not (box.left < box.right and box.top < box.bottom):
            raise InvalidInputError(
                f"the {label} from ({left:g}, {top:g}) to ({right:g}, {bottom:g}) covers nothing of its image, which "
                f"is {size[0]} by {size[1]} pixels. Check the order of the box's numbers, or remove it."
            )
        return box

    @property
    def middle(self) -> tuple[float, float]:
        return (self.left + self.right) / 2, (self.top + self.bottom) / 2

    def share_in(self, window: Window) -> float:
        width = min(self.right, window.x + window.width) - max(self.left, window.x)
        height = min(self.bottom, window.y + window.height) - max(self.top, window.y)
        return max(width, 0) * max(height, 0) / ((self.right - self.left) * (self.bottom - self.top))

    def holds(self, x: float, y: float, margin: float) -> bool:
        return self.left - margin <= x <= self.right + margin and self.top - margin <= y <= self.bottom + margin


@dataclass(frozen=True, slots=True)
class Scene:
    """`source` is the image's id in an archive. `boxes` is None where no one has looked for objects."""

    source: str
    size: tuple[int, int]
    split: str | None
    boxes: tuple[Box, ...] | None = None
    mask: Path | None = None

    @classmethod
    def of(cls, image: Path, split: str | None) -> Self:
        location = Location.of(image)
        with naming(image), open_image(location) as reader:
            return cls(location.name, reader.size, split)

    def require_size(self, width: float, height: float) -> None:
        """That which the labels state. Zero is for none."""
        if width and height and (width, height) != self.size:
            raise InvalidInputError(
                f"it was labelled at {width:g} by {height:g} pixels, and {Path(self.source).name} is "
                f"{self.size[0]} by {self.size[1]}. Use the images that were labelled."
            )

    def labelled(self, classes: frozenset[str]) -> list[Box]:
        return [box for box in self.boxes or () if box.label in classes]


def split_in(file: Path) -> str | None:
    """That of the first folder in a relative path that is named like one."""
    return next((SPLITS[part] for part in file.parent.parts if part in SPLITS), None)
