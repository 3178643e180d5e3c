"""What an indexing run tells its caller, on the way and at the end."""

from dataclasses import dataclass, field

from skycaption.imagery.types import Skipped


@dataclass(slots=True)
class IndexReport:
    """In a dry run, `added`, `updated` and `removed` are what a real run would do, as far as headers can tell."""

    added: int = 0
    updated: int = 0
    unchanged: int = 0
    removed: int = 0
    outside: int = 0
    """Sources that do not touch the area asked for, or have no place."""

    items: int = 0
    """The items that the added, updated and unchanged sources now have."""

    planned_tiles: int = 0
    estimated_seconds: int = 0
    captioned_tiles: int = 0
    empty_tiles: int = 0
    skipped: list[Skipped] = field(default_factory=list)


class Progress:
    """Override what you want to hear of. Calls may come from other threads."""

    def planned(self, sources: int, tiles: int, seconds: float) -> None:
        """All headers are read, and nothing is captioned yet. Tiles that turn out to be known will take no time."""

    def advanced(self, tiles: int, *, captioned: bool) -> None:
        """That many more of the planned tiles are dealt with."""

    def noted(self, source: str, note: str) -> None:
        """Something was assumed."""

    def skipped(self, skipped: Skipped) -> None:
        """Something was left out."""
