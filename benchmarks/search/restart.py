"""How long a new process takes to answer from a snapshot, and how much memory it then uses."""

import os
import pickle
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from pathlib import Path

from matcher_svc.index import Index
from skycaption.values import Query

_TAG = "benchmark"


def restart(index: Index, queries: Sequence[Query], scratch: Path | None) -> dict[str, float | None]:
    """Wall-clock seconds from starting Python to the first answer, with the snapshot on disk and in the page cache."""
    with tempfile.TemporaryDirectory(dir=scratch) as name:
        folder = Path(name)
        (folder / "queries").write_bytes(pickle.dumps(list(queries)))
        start = time.perf_counter()
        index.save(folder / "index", _TAG)
        saving = time.perf_counter() - start
        from_disk = _first_answer(folder)[0] if _evict(folder / "index") else None
        from_memory, resident = _first_answer(folder)
        return {
            "save_s": saving,
            "from_disk_s": from_disk,
            "from_page_cache_s": from_memory,
            "snapshot_mb": (folder / "index").stat().st_size / 1e6,
            "peak_resident_mb": resident,
        }


def _evict(path: Path) -> bool:
    if not hasattr(os, "posix_fadvise"):
        return False
    with path.open("rb") as file:
        os.fsync(file.fileno())
        os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)
    return True


def _first_answer(folder: Path) -> tuple[float, float | None]:
    start = time.time()
    command = [sys.executable, "-m", "benchmarks.search.restart", str(folder)]
    answered, *kibibytes = subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout.split()
    return float(answered) - start, int(kibibytes[0]) * 1024 / 1e6 if kibibytes else None


def _serve(folder: Path) -> None:
    """Prints the time of the first answer and, on Linux, the peak resident memory after all of them."""
    first, *rest = pickle.loads((folder / "queries").read_bytes())
    index = Index.load(folder / "index", _TAG)
    if index is None or not index.search(first, 10).matches:
        sys.exit("The snapshot gave no answer.")
    print(time.time())
    for query in rest:
        index.search(query, 10)
    if (status := Path("/proc/self/status")).exists():
        print(status.read_text().split("VmHWM:")[1].split()[0])


if __name__ == "__main__":
    _serve(Path(sys.argv[1]))
