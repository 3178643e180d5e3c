"""The state of a source that is being read, and what is published of it."""

import time
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

from skycaption import imagery
from skycaption.common.v1 import archive_pb2 as archive
from skycaption.imagery.colouring import Colouring
from skycaption.imagery.types import Window
from skycaption.ingest.inventory import INCOMPLETE
from skycaption.ingest.pipeline.blocks import Block, Outcome, Reading
from skycaption.ingest.pipeline.tile_reuse import Reusable
from skycaption.ingest.plan.jobs import Job

# Past this many, the file is too damaged, or its server too far gone, to be worth the wait.
_MOST_BAD_TILES = 8
_SECONDS_BETWEEN_PARTS = 10
# A matcher loads all of a source's items again after each part, so parts grow, and that cost stays linear.
_LEAST_GROWTH = 1.25
_WRITTEN = (archive.OUTCOME_ADDED, archive.OUTCOME_UPDATED, archive.OUTCOME_UNCHANGED)


class Version:
    """Making one reads the file's hash and header. Outcomes are then taken in the order of the windows."""

    def __init__(self, job: Job, *, portable: bool) -> None:
        # The planning may have been hours ago.
        job.stamp = imagery.stamp(job.location)
        stamp = imagery.stamp(job.location, portable=True) if portable else job.stamp
        content_hash = job.content_hash()
        self.job = job
        self.windows = job.windows(only_new=job.holds(content_hash), notes=[])
        # A whole old version is never given up for part of a new one.
        replaces = job.stored and job.stored.message.version.content_hash != content_hash
        most_failures = 0 if replaces else _MOST_BAD_TILES
        if job.location.sheet and not replaces:
            # One picture lies under many tiles, and a service that keeps failing is soon left alone.
            most_failures = len(self.windows)
        self.reading = Reading(
            job.location, job.tiling(), content_hash, stamp, portable, most_failures, job.most_readers
        )
        replace(self.reading, stamp=job.stamp, portable=False).check_unchanged()
        self.earlier: Reusable | None = None
        self.twin: Version | None = None
        """Another source with the same tiles, which is read in its place."""
        self.error = ""
        self.counted = 0
        self._failures: list[str] = []
        self._left_out: set[Window] = set()
        self._hues: Counter[str] = Counter()
        self._staged = self._as_they_were = 0
        is_new = not job.stored or (job.stored.stamp == INCOMPLETE and not replaces)
        self._in_parts = is_new and not job.request.inherited
        self._done = self._published = 0
        """How many of the first windows are dealt with, and how many of those are published."""
        self._due = time.monotonic() + _SECONDS_BETWEEN_PARTS
        self._part_outcomes: list[archive.Outcome.ValueType] = []

    @property
    def failures(self) -> Sequence[str]:
        """The cause for each tile that could not be read."""
        return (self.twin or self)._failures

    @property
    def colouring(self) -> Colouring | None:
        """By the tiles that were read, or else as it is stored."""
        return Colouring.of((self.twin or self)._hues) or self.job.stored_colouring(self.reading.content_hash)

    def block(self, windows: Sequence[Window]) -> Block:
        return Block(self.reading, windows, self.earlier and self.earlier.only(windows))

    def take(self, block: Block, outcome: Outcome) -> None:
        self._hues += outcome.hues
        self._failures += outcome.failures.values()
        self._left_out.update(outcome.empty, outcome.failures)
        self._staged += outcome.captioned + outcome.kept
        self._as_they_were += outcome.as_they_were
        self._done = self.windows.index(block.windows[-1], self._done) + 1
        too_many = len(self._failures) > self.reading.most_failures
        self.error = self.error or outcome.error or (self._failures[-1] if too_many else "")

    def failure(self) -> str:
        """Why it cannot be published as a whole, if it cannot."""
        failures, error = self.failures, self.error
        if failures and (len(failures) > self.reading.most_failures or not self._with_tiles(self.windows)):
            error = error or failures[0]
        return error and error + "; the part that was read before stays searchable" * bool(self._published)

    def early_part(self, namespace: str) -> archive.Publication | None:
        """Now and then, what is staged of a source that replaces nothing, so that it can be searched meanwhile."""
        is_due = time.monotonic() >= self._due and _LEAST_GROWTH * self._published <= self._done < len(self.windows)
        if not (self._in_parts and is_due) or self.error:
            return None
        windows = self._with_tiles(self.windows[self._published : self._done])
        return self._publication(namespace, windows, INCOMPLETE) if windows else None

    def record_part(self, result: archive.PublishResult) -> None:
        """After a conflict or refusal no more parts are tried, and the whole meets the same."""
        self._in_parts = result.outcome in _WRITTEN
        if self._in_parts:
            self._published, self.job.revision = self._done, result.source.revision
            self._due = time.monotonic() + _SECONDS_BETWEEN_PARTS
            self._part_outcomes.append(result.outcome)

    def publication(self, namespace: str) -> archive.Publication:
        stamp = INCOMPLETE if self.failures else self.job.stamp
        windows = self._with_tiles(self.windows[self._published :])
        return self._publication(namespace, windows, stamp)

    def outcome(self, last: archive.Outcome.ValueType) -> archive.Outcome.ValueType:
        """That of the whole run for this source, given that of its last publication."""
        if last not in _WRITTEN:
            return last
        if self.earlier and self._staged == self._as_they_were == len(self.earlier.ids) and not self.job.annotates:
            return archive.OUTCOME_UNCHANGED if last == archive.OUTCOME_UPDATED else last
        return min([*self._part_outcomes, last], key=_WRITTEN.index)

    def _publication(self, namespace: str, windows: Sequence[Window], stamp: str) -> archive.Publication:
        return self.job.publication(namespace, self.reading.content_hash, windows, stamp, self.colouring)

    def _with_tiles(self, windows: Sequence[Window]) -> list[Window]:
        left_out = (self.twin or self)._left_out
        return [window for window in windows if window not in left_out]
