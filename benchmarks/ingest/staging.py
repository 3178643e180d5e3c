"""What a tile costs the services and the catalog when Ray's workers have captioned it: the limit of a large cluster.

Previews are real tiles, and descriptions those of a few others. PostgreSQL's own CPU time is not counted.
"""

import os
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from itertools import cycle
from pathlib import Path
from unittest import mock

import psycopg

from benchmarks.ingest.feeding import images_of, recorded
from benchmarks.support.measure import parser_for, report
from captioner_svc.embedding.embedder import Embedder
from captioner_svc.model import writer_of
from skycaption import Client
from skycaption.common.v1.archive_pb2 import Publication
from skycaption.gateway.v1 import gateway_pb2 as pb
from skycaption.imagery import Location, open_image
from skycaption.ingest.tiles import pack_place, pack_window, preview_of
from skycaption.model import DEFAULT_MODEL, ModelFolder
from skycaption.model.ground import Ground
from skycaption.rpc import wire
from skycaption.rpc.pages import chunks
from tests.support.postgres import Postgres

_HASH = "0" * 64


def requests_for(data: Path, cache: Path, tiles: int) -> list[pb.StageDescriptionsRequest]:
    folder = ModelFolder.open(DEFAULT_MODEL)
    config, part = folder.config, folder.part("captioner")
    with mock.patch.object(Embedder, "see", return_value=recorded(data, cache)):
        embeddings = Embedder(config.backbone, "cpu", Ground.of(config.ground, part), exact=True).embed([])
    descriptions = cycle(list(map(wire.pack_description, writer_of(config, part).describe(embeddings))))
    with open_image(Location.of(images_of("geotiff-30cm", data, cache, tiles) / "ortho.tif")) as reader:
        described = [
            pb.DescribedTile(
                content_hash=_HASH,
                window=pack_window(tile.window),
                place=pack_place(tile),
                description=next(descriptions),
                preview=preview_of(tile.pixels),
            )
            for tile in filter(None, map(reader.read, reader.windows()))
        ]
    return [pb.StageDescriptionsRequest(fingerprint=folder.fingerprint, tiles=each) for each in chunks(described, 32)]


def measured(requests: list[pb.StageDescriptionsRequest], archive: Path, url: str) -> dict[str, float]:
    def size() -> int:
        if not url:
            return (archive / "catalog.sqlite").stat().st_size
        with psycopg.connect(url) as connection:
            return connection.execute("SELECT pg_database_size(current_database())").fetchall()[0][0]

    first, *rest = requests
    windows = [tile.window for request in rest for tile in request.tiles]
    publication = Publication(source={"id": "ortho"}, version={"content_hash": _HASH}, windows=windows)
    with mock.patch.dict(os.environ, SKYCAPTION_DATABASE_URL=url):
        with Client.local(archive) as client:
            client.stub.PlanSources(pb.PlanSourcesRequest())
        before = size()
        with Client.local(archive) as client, ThreadPoolExecutor(4) as callers:
            client.stub.StageDescriptions(first)
            cpu, wall = time.process_time(), time.perf_counter()
            list(callers.map(client.stub.StageDescriptions, rest))
            client.stub.PublishSources(pb.PublishSourcesRequest(publications=[publication]))
            cpu, wall = time.process_time() - cpu, time.perf_counter() - wall
    stored = (size() - before) / (len(windows) + len(first.tiles))
    return {"cpu_ms_a_tile": 1000 * cpu / len(windows), "a_second": len(windows) / wall, "kb_a_tile": stored / 1000}


def main() -> None:
    parser = parser_for(__doc__)
    parser.add_argument("--tiles", type=int, default=1600)
    arguments = parser.parse_args()
    with ExitStack() as held:
        scratch = Path(held.enter_context(tempfile.TemporaryDirectory()))
        requests = requests_for(arguments.data, arguments.cache or scratch, arguments.tiles)
        sent = sum(each.ByteSize() for each in requests) / sum(len(each.tiles) for each in requests)
        (scratch / "server").mkdir()
        urls = {"sqlite": "", "postgresql": held.enter_context(Postgres(scratch / "server")).new_database()}
        figures = {name: measured(requests, scratch / name, url) for name, url in urls.items()}
    report(figures | {"sent_kb_a_tile": sent / 1000}, arguments)


if __name__ == "__main__":
    main()
