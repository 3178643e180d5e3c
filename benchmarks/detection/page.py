"""Times teaching on the web page, in Chromium: from the key of an answer until the new results are drawn."""

import argparse
import math
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import numpy as np

from benchmarks.support.county import PROGRAM, tiles_of, write_county
from benchmarks.support.measure import report
from benchmarks.support.processes import processor_seconds
from skycaption import Client
from tests.support.browser import Visits, chromium, settle
from tests.support.processes import Background

_WATCH = """() => {
  const section = document.getElementById("find");
  window.freezes = [0];
  new PerformanceObserver((list) => freezes.push(...list.getEntries().map((task) => task.duration)))
    .observe({ type: "longtask" });
  addEventListener("keydown", ({ timeStamp }) => (window.followed = new Promise((resolve) => {
    const drawn = () => requestAnimationFrame(() => setTimeout(() => resolve(performance.now() - timeStamp)));
    new MutationObserver(() => section.ariaBusy === "false" && drawn()).observe(section, { attributes: true });
  })), { capture: true });
}"""


def measure(link: str, pid: int, text: str, keys: str) -> dict[str, float]:
    """The first key is not timed, as it loads the code that learns."""
    with chromium() as browser, Visits(browser) as visits:
        page = visits.open(link)
        page.get_by_role("link", name="Find").click()
        page.get_by_role("searchbox").fill(text)
        page.keyboard.press("Enter")
        settle(page)
        page.evaluate(_WATCH)
        tools = page.context.new_cdp_session(page)
        tools.send("Performance.enable", {"timeDomain": "threadTicks"})

        def used() -> tuple[float, float]:
            metrics = tools.send("Performance.getMetrics")["metrics"]
            return processor_seconds(pid), next(each["value"] for each in metrics if each["name"] == "TaskDuration")

        answers = []
        for key in keys:
            before = used()
            page.keyboard.press(key)
            seconds = page.evaluate("followed") / 1000
            answers.append((seconds, *(end - start for start, end in zip(before, used(), strict=True))))
            settle(page)
        walls, servers, pages = zip(*answers[1:], strict=True)
        counts = page.locator("#lists button:not([data-kind=rejected]) strong").all_inner_texts()
        return {
            "things": sum(int(count.replace(",", "")) for count in counts),
            "median_seconds": median(walls),
            "most_seconds": max(walls),
            "server_processor_seconds": median(servers),
            "page_processor_seconds": median(pages),
            "longest_freeze_seconds": max(page.evaluate("freezes")) / 1000,
        }


def _write_copies(real: Path, folder: Path, text: str, count: int) -> None:
    with Client.local(real) as client:
        items = {thing.item for thing in client.find(text)}
    showing = [tile for tile, item, _ in tiles_of(real) if item in items]
    write_county(real, folder, np.random.default_rng(0).choice(showing, (1, math.isqrt(count), math.isqrt(count))))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("archive", type=Path)
    parser.add_argument("--text", default="swimming pool")
    parser.add_argument("--keys", default="yyyynyyny", help="the answers to give")
    parser.add_argument("--tiles", type=int, help="use so many copies of its tiles with the thing instead")
    parser.add_argument("--json", action="store_true", help="print one JSON object")
    arguments = parser.parse_args(namespace=argparse.Namespace(clock="wall"))
    with TemporaryDirectory() as folder:
        archive = Path(folder, "copies") if arguments.tiles else arguments.archive
        if arguments.tiles:
            _write_copies(arguments.archive, archive, arguments.text, arguments.tiles)
        anywhere = ("--listen", "127.0.0.1:0", "--http", "127.0.0.1:0")
        with Background("serve", *anywhere, "--archive", archive, program=PROGRAM) as server:
            link = server.line_with("in your browser").split()[-1]
            report({arguments.text: measure(link, server.process.pid, arguments.text, arguments.keys)}, arguments)


if __name__ == "__main__":
    main()
