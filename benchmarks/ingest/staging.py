"""What a tile costs the services and the catalog when Ray's workers have captioned it: the limit of a large cluster.

Previews are real tiles, and descriptions those of 128 others. The time is of one process that runs the gateway, the
encoder and the matcher, and makes the calls too. PostgreSQL's own is not counted.
"""

import hashlib
import os
import tempfile
import time
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path
from unittest import mock

import psycopg

from benchmarks.ingest.inputs import images_of
from benchmarks.ingest.null_device import null_device, record
from benchmarks.support.measure import parser_for, report
from captioner_svc.model import CaptionModel
from skycaption import Client
from skycaption.common.v1.archive_pb2 import Publication
from skycaption.gateway.v1 import gateway_pb2 as pb
from skycaption.imagery import Location, open_image
from skycaption.ingest.pipeline.readers import MOST_TILES
from skycaption.ingest.tiles import pack_place, pack_window, preview_of
from skycaption.model import DEFAULT_MODEL, ModelFolder
from skycaption.rpc import wire
from skycaption.rpc.pages import chunks
from tests.support.postgres import Postgres


def requests_for(data: Path, cache: Path, tiles: int) -> list[pb.StageDescriptionsRequest]:
    folder = ModelFolder.open(DEFAULT_MODEL)
    model, described = CaptionModel(folder), []
    for file in sorted(images_of("geotiff-30cm", data, cache, tiles).iterdir()):
        with open_image(Location.of(file)) as reader:
            for block in chunks(filter(None, map(reader.read, reader.windows())), MOST_TILES):
                described += (
                    pb.DescribedTile(
                        content_hash=hashlib.sha256(file.name.encode()).hexdigest(),
                        window=pack_window(tile.window),
                        place=pack_place(tile),
                        description=wire.pack_description(description),
                        preview=preview_of(tile.pixels),
                    )
                    for tile, description in zip(block, model.describe([tile.pixels for tile in block]), strict=True)
                )
    blocks = chunks(described, MOST_TILES)
    return [pb.StageDescriptionsRequest(fingerprint=folder.fingerprint, tiles=each) for each in blocks]


def measured(requests: list[pb.StageDescriptionsRequest], archive: Path, url: str) -> dict[str, float]:
    def size() -> int:
        if not url:
            return (archive / "catalog.sqlite").stat().st_size
        with psycopg.connect(url) as connection:
            return connection.execute("SELECT pg_database_size(current_database())").fetchall()[0][0]

    first, *rest = requests
    windows = defaultdict(list)
    for tile in (tile for request in rest for tile in request.tiles):
        windows[tile.content_hash].append(tile.window)
    publications = [
        Publication(source={"id": name}, version={"content_hash": name}, windows=own) for name, own in windows.items()
    ]
    tiles = sum(map(len, windows.values()))
    with mock.patch.dict(os.environ, SKYCAPTION_DATABASE_URL=url):
        with Client.local(archive) as client:
            client.stub.PlanSources(pb.PlanSourcesRequest())
        before = size()
        with Client.local(archive) as client, ThreadPoolExecutor(4) as callers:
            client.stub.StageDescriptions(first)
            cpu, wall = time.process_time(), time.perf_counter()
            list(callers.map(client.stub.StageDescriptions, rest))
            client.stub.PublishSources(pb.PublishSourcesRequest(publications=publications))
            cpu, wall = time.process_time() - cpu, time.perf_counter() - wall
    stored = (size() - before) / (tiles + len(first.tiles))
    return {"cpu_ms_a_tile": 1000 * cpu / tiles, "a_second": tiles / wall, "kb_a_tile": stored / 1000}


def main() -> None:
    parser = parser_for(__doc__)
    parser.add_argument("--tiles", type=int, default=3200)
    arguments = parser.parse_args()
    with ExitStack() as held:
        scratch = Path(held.enter_context(tempfile.TemporaryDirectory()))
        held.enter_context(null_device(record(arguments.data, arguments.cache or scratch)))
        requests = requests_for(arguments.data, arguments.cache or scratch, arguments.tiles)
        sent = sum(each.ByteSize() for each in requests) / sum(len(each.tiles) for each in requests)
        (scratch / "server").mkdir()
        urls = {"sqlite": "", "postgresql": held.enter_context(Postgres(scratch / "server")).new_database()}
        figures = {name: measured(requests, scratch / name, url) for name, url in urls.items()}
    report(figures | {"sent_kb_a_tile": sent / 1000}, arguments)


if __name__ == "__main__":
    main()
