"""Shows how an indexing run is going."""

import math
import sys
import threading
import time
from collections import Counter, defaultdict
from typing import Self

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, TextColumn
from rich.progress import Progress as Bar

from skycaption.imagery.types import SetAside, Skipped
from skycaption.ingest.pace import Pace
from skycaption.ingest.report import Progress
from skycaption_app.terminal import counted, plain, rough_time, short_path

_LOG_SECONDS = 10
_WORTH_SEARCHING_SECONDS = 30
_SAME_NOTE_SHOWN = 3
_SET_ASIDE_SHOWN = 12


class IndexProgress(Progress):
    """A bar in a terminal, and a line now and then in a log."""

    unit = "tile"

    def __init__(self, *, dry_run: bool = False) -> None:
        self._console = Console(stderr=True, markup=False, highlight=False, emoji=False, soft_wrap=True)
        columns = (BarColumn(), MofNCompleteColumn(), TextColumn(f"{self.unit}s  {{task.description}}"))
        self._bar = Bar(*columns, console=self._console, transient=True, redirect_stdout=False)
        self._task = self._bar.add_task("loading the model")
        self._dry_run = dry_run
        self._lock = threading.Lock()
        self._notes: Counter[str] = Counter()
        self._aside: dict[str, list[str]] = defaultdict(list)
        self._total = self._done = 0
        self._pace = Pace()
        self._guessing = self._told_searchable = False
        self._logged = -math.inf

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._bar.live.is_started:
            self._bar.stop()
        for note, count in self._notes.items():
            if count > _SAME_NOTE_SHOWN:
                self._print(f"Note for {counted(count - _SAME_NOTE_SHOWN, 'more source')}: {note}")

    def rechecking(self, sources: int, tiles: int) -> None:
        self._total = tiles

    def requesting(self, host: str, requests: int) -> None:
        self._print(
            f"This makes up to {counted(requests, 'request')} to {host}, two at a time. "
            "Check that its terms allow that."
        )

    def guessing(self) -> None:
        self._guessing = True

    def planned(self, sources: int, tiles: int, seconds: float) -> None:
        self._list_set_aside()
        work = [f"{counted(tiles, 'tile')} to caption in {counted(sources, 'source')}"] if tiles else []
        if self._total:
            work.append(f"{counted(self._total, 'tile')} of an earlier release to check, and to caption if changed")
        self._total += tiles
        if not work:
            self._print("No tiles to caption.")
            return
        doubt = ", at a guess: no run has been timed yet" if self._guessing else ""
        self._print(f"{', and '.join(work)}: {rough_time(seconds)}{doubt}.")
        self._bar.update(self._task, total=self._total)
        if sys.stderr.isatty() and not self._dry_run:
            self._bar.start()

    def advanced(self, tiles: int, *, captioned: bool) -> None:
        with self._lock:
            now = time.monotonic()
            self._done = min(self._done + tiles, self._total)
            self._bar.update(self._task, completed=self._done)
            if not captioned:
                return
            self._pace.add(tiles)
            if not (rate := self._pace.rate):
                self._bar.update(self._task, description="")
                return
            minutes, seconds = divmod(round((self._total - self._done) / rate), 60)
            pace = f"{rate:.1f} a second, {minutes // 60}:{minutes % 60:02}:{seconds:02} left"
            self._bar.update(self._task, description=pace)
            if not self._bar.live.is_started and now - self._logged >= _LOG_SECONDS:
                self._logged = now
                self._print(f"{self._done:,}/{self._total:,} {self.unit}s, {pace}")

    def searchable(self) -> None:
        rate = self._pace.rate
        if rate and not self._told_searchable and (self._total - self._done) / rate > _WORTH_SEARCHING_SECONDS:
            self._told_searchable = True
            self._print("The first tiles can be searched now, while the rest are indexed.")

    def noted(self, source: str, note: str) -> None:
        self._notes[note] += 1
        if self._notes[note] <= _SAME_NOTE_SHOWN:
            self._print(f"Note on {short_path(source)}: {note}")

    def skipped(self, skipped: Skipped) -> None:
        self._print(f"Skipped {short_path(skipped.source)}: {skipped.reason}", "yellow")

    def set_aside(self, aside: SetAside) -> None:
        self._aside[aside.reason].append(aside.source)

    def _list_set_aside(self) -> None:
        for reason, sources in self._aside.items():
            self._print(f"Set aside, as {reason}:")
            for source in sources[:_SET_ASIDE_SHOWN]:
                self._print(f"  {short_path(source)}")
            if more := len(sources[_SET_ASIDE_SHOWN:]):
                self._print(f"  and {more:,} more, which --format json lists")

    def _print(self, text: str, style: str | None = None) -> None:
        self._console.print(plain(text), style=style)


class FindProgress(IndexProgress):
    """The same for the windows that the detector looks at."""

    unit = "window"
    _first_look = "--quick"

    def planned(self, sources: int, tiles: int, seconds: float) -> None:
        if tiles:
            self._total = tiles
            hint = f" If it is stopped, the same command resumes. {self._first_look} gives a first look." * (
                seconds > _WORTH_SEARCHING_SECONDS
            )
            self._print(f"The detector looks at {counted(tiles, 'window')}: {rough_time(seconds)}.{hint}")
            self._bar.update(self._task, total=tiles)
            if sys.stderr.isatty():
                self._bar.start()


class ChangesProgress(FindProgress):
    _first_look = "--as areas"

    def comparing(self, done: float) -> None:
        self._print(f"Compared {done:.0%} of the ground.")
