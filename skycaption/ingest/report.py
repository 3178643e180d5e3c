"""What an indexing run tells its caller, on the way and at the end."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from skycaption.common.v1 import archive_pb2 as archive
from skycaption.imagery.types import SetAside, Skipped
from skycaption.ingest.pace import Pace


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
    moved: int = 0
    """Files that took over from a source of another name. The names also count as added or updated, and removed."""

    from_previews: list[str] = field(default_factory=list)
    """The sources of another archive that were brought by their previews, for want of their own pixels."""

    set_aside: list[SetAside] = field(default_factory=list)
    """Files that repeat a scene or are no pictures. Unlike the skipped, they are no failure."""

    rechecked_tiles: int = 0
    """Tiles of an earlier release that are read again, and captioned only if they now look different."""

    planned_requests: int = 0
    """The most pictures that map services are asked for."""


class Progress:
    """Override what you want to hear of. Calls may come from other threads."""

    def rechecking(self, sources: int, tiles: int) -> None:
        """An earlier release read these. They are dealt with, and advance the run, beside the planned tiles."""

    def requesting(self, host: str, requests: int) -> None:
        """A map service is about to be asked for up to that many pictures."""

    def guessing(self) -> None:
        """No run with this server and model has been timed, so the seconds that are planned next are a guess."""

    def planned(self, sources: int, tiles: int, seconds: float) -> None:
        """All headers are read, and nothing is captioned yet. Tiles that turn out to be known will take no time."""

    def advanced(self, tiles: int, *, captioned: bool) -> None:
        """That many more of the planned tiles are dealt with."""

    def comparing(self, done: float) -> None:
        """`changes` is taking a while over the stored cells, and has compared that share of them."""

    def searchable(self) -> None:
        """More of the run's tiles can now be searched."""

    def noted(self, source: str, note: str) -> None:
        """Something was assumed."""

    def skipped(self, skipped: Skipped) -> None:
        """Something was left out."""

    def set_aside(self, aside: SetAside) -> None:
        """A file was left out on purpose."""


@dataclass(frozen=True, slots=True)
class Account:
    """Keeps the report of a run, and tells its caller on the way."""

    progress: Progress
    report: IndexReport = field(default_factory=IndexReport)
    pace: Pace = field(default_factory=Pace)

    def captioned(self, tiles: int) -> None:
        self.pace.add(tiles)
        self.progress.advanced(tiles, captioned=True)

    def note(self, source: str, notes: Iterable[str]) -> None:
        for note in dict.fromkeys(notes):
            self.progress.noted(source, note)

    def skip(self, source: str, reason: str) -> None:
        self.report.skipped.append(Skipped(source, reason))
        self.progress.skipped(self.report.skipped[-1])

    def set_aside(self, aside: SetAside) -> None:
        self.report.set_aside.append(aside)
        self.progress.set_aside(aside)

    def count(self, result: archive.PublishResult) -> None:
        self.report.added += result.outcome == archive.OUTCOME_ADDED
        self.report.updated += result.outcome == archive.OUTCOME_UPDATED
        self.report.unchanged += result.outcome == archive.OUTCOME_UNCHANGED
        self.report.items += result.source.items
