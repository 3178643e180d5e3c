"""What a GPU leaves to the processor in one large `index`: the milliseconds that a tile takes in each process.

The processes are those of a real run, with a stand-in for the device. They are started, and have indexed a little,
before the clocks are read. `--pixels` sends the pixels through the gateway, as to a captioner on another machine.
It needs Linux.
"""

import os
import tempfile
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path
from unittest import mock

from benchmarks.ingest.inputs import INPUTS, images_of
from benchmarks.ingest.null_device import record, start_null
from benchmarks.support.measure import parser_for, report
from skycaption import Client
from skycaption.ingest.pipeline.children import Child
from skycaption.ingest.pipeline.lanes import Route
from skycaption.ingest.pipeline.readers import in_processes

_READERS = 2


@contextmanager
def children_started() -> Iterator[list[Child]]:
    children, start = [], Child.__init__

    def noted(child: Child, *given: object, **named: object) -> None:
        start(child, *given, **named)
        children.append(child)

    with mock.patch.object(Child, "__init__", noted):
        yield children


def seconds_used(children: list[Child]) -> Counter[str]:
    """User and system time, by role."""
    used = Counter({"index": time.process_time()})
    for child in children:
        user, system = Path(f"/proc/{child.pid}/stat").read_text().rpartition(")")[2].split()[11:13]
        used[child.role.split()[-1]] += (int(user) + int(system)) / os.sysconf("SC_CLK_TCK")
    return used


def main() -> None:
    parser = parser_for(__doc__)
    parser.add_argument("--pixels", action="store_true")
    parser.add_argument("--tiles", type=int, default=3200)
    parser.add_argument("--inputs", nargs="+", choices=INPUTS, default=list(INPUTS))
    arguments = parser.parse_args()
    figures = {}
    with ExitStack() as held:
        scratch = Path(held.enter_context(tempfile.TemporaryDirectory()))
        inputs = partial(images_of, data=arguments.data, cache=arguments.cache or scratch)
        start = partial(start_null, record(arguments.data, arguments.cache or scratch))
        held.enter_context(mock.patch("skycaption_app.launcher.stack.start_alone", start))
        client, children = held.enter_context(Client.local(scratch / "a")), held.enter_context(children_started())

        @contextmanager
        def routing(readers: int) -> Iterator[Route]:
            with client._routing(readers) as route:
                yield replace(route, describer=None) if arguments.pixels else route

        readers = held.enter_context(in_processes(routing, _READERS))
        readers.guessed_rate = 1
        client.index([inputs("drone-photos", tiles=512), inputs("geotiff-30cm", tiles=900)], workers=readers)
        client.delete(*client.sources())
        for name in arguments.inputs:
            images = inputs(name, tiles=arguments.tiles)
            before = seconds_used(children)
            tiles = client.index(images, workers=readers).captioned_tiles
            each = {role: 1000 * (used - before[role]) / tiles for role, used in seconds_used(children).items()}
            figures[name] = {"tiles": tiles, "ms_in_all": sum(each.values()), "ms_by_process": each}
    report(figures, arguments)


if __name__ == "__main__":
    main()
