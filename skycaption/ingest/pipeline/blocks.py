"""Blocks of windows: the work that one reader is given, on this machine or another, and what comes of it."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Protocol

from skycaption import imagery
from skycaption.errors import UnreadableImageError
from skycaption.gateway.v1 import gateway_pb2 as pb
from skycaption.gateway.v1.gateway_pb2_grpc import GatewayServiceStub
from skycaption.imagery.colouring import count_hues
from skycaption.imagery.types import Location, Tiling, Window
from skycaption.ingest.pipeline.tile_reuse import Reusable, TileReuse
from skycaption.ingest.tiles import pack_tile


@dataclass(frozen=True, slots=True)
class Reading:
    """One version of a source, and how to read it."""

    location: Location
    tiling: Tiling
    content_hash: str
    stamp: str
    portable: bool
    """Whether the stamp is one that other machines agree on."""

    most_failures: int
    most_readers: int

    def check_unchanged(self) -> None:
        if imagery.stamp(self.location, portable=self.portable) != self.stamp:
            other = ", or a worker has another file at that path" * self.portable
            raise UnreadableImageError(
                f"it changed while it was being read{other}; index it again once it is fully written"
            )


@dataclass(frozen=True, slots=True)
class Block:
    reading: Reading
    windows: Sequence[Window]
    earlier: Reusable | None = None


@dataclass(slots=True)
class Outcome:
    """With an `error`, nothing of the block was staged."""

    captioned: int = 0
    kept: int = 0
    """Tiles that look as they did in the earlier version, and so needed no captions."""

    as_they_were: int = 0
    """Those of the kept that also have the same place, time and gaps."""

    empty: list[Window] = field(default_factory=list)
    failures: dict[Window, str] = field(default_factory=dict)
    hues: Counter[str] = field(default_factory=Counter)
    error: str = ""


class Workers(Protocol):
    """Whoever reads blocks and stages their tiles. A task is the blocks of one call to `submit`."""

    @property
    def elsewhere(self) -> bool:
        """Whether they may be on other machines."""

    @property
    def tasks_at_once(self) -> int:
        """How many keep all of them busy."""

    @property
    def tiles_in_task(self) -> int:
        """How many a task should have now."""

    def submit(self, blocks: Sequence[Block]) -> Callable[[], Sequence[Outcome]]:
        """Starts a task. The function waits for its end, and gives an outcome for each block."""


class Cluster(Workers, Protocol):
    """Workers that caption too."""

    @property
    def guessed_rate(self) -> float:
        """Their tiles a second, for as long as no run has been timed."""


class BlockReader:
    """Keeps the last source open, as the next block is likely to be of it. Use it from one thread.

    If it is in one of several `processes`, they share the memory that one would take for a source.
    """

    def __init__(self, stub: GatewayServiceStub, processes: int = 1) -> None:
        self._stub = stub
        self._processes = processes
        self._open: tuple[Reading, imagery.Reader] | None = None

    def read(self, blocks: Sequence[Block], side: int = 0) -> tuple[list[pb.Tile], list[Outcome]]:
        """`side` is that of the model's square, if it is known."""
        tiles, outcomes = [], []
        for block in blocks:
            outcome = Outcome()
            try:
                read = self._read(block, side, outcome)
                # Before they are staged, or tiles of the new content would be kept under the old one's hash.
                block.reading.check_unchanged()
                tiles += read
            except UnreadableImageError as error:
                outcome = Outcome(error=str(error))
            outcomes.append(outcome)
        return tiles, outcomes

    def close(self) -> None:
        if opened := self._open:
            self._open = None
            opened[1].close()

    def _read(self, block: Block, side: int, outcome: Outcome) -> list[pb.Tile]:
        reading, reader, tiles = block.reading, self._reader(block.reading), []
        earlier = TileReuse(self._stub, block.earlier) if block.earlier else None
        reader.expect(block.windows)
        for window in block.windows:
            try:
                tile = reader.read(window)
            except UnreadableImageError as error:
                outcome.failures[window] = str(error)
                if len(outcome.failures) > reading.most_failures:
                    raise
                continue
            if tile is None:
                outcome.empty.append(window)
                continue
            outcome.hues.update(count_hues(tile.pixels), composite=int(reader.composite))
            if earlier and earlier.looks_like(tile, reader):
                outcome.kept += 1
                outcome.as_they_were += earlier.is_as_it_was(tile)
                tiles.append(pack_tile(tile, reading.content_hash, reader.size, kept_from=earlier.content_hash))
            else:
                outcome.captioned += 1
                tiles.append(pack_tile(tile, reading.content_hash, reader.size, side=side))
        return tiles

    def _reader(self, reading: Reading) -> "imagery.Reader":
        if not (self._open and self._open[0] == reading):
            self.close()
            if self._processes > 1:
                from skycaption.imagery.decode.gdal import share_cache

                share_cache(min(self._processes, reading.most_readers))
            self._open = reading, imagery.open_image(reading.location, reading.tiling)
        return self._open[1]
