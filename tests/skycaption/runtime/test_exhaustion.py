"""Memory and threads really run out here: by the system's limit, or by asking for stacks that no machine has."""

import subprocess
import sys
import threading

import pytest

from skycaption.errors import InvalidInputError
from skycaption.runtime.exhaustion import exhaustion
from tests.support.processes import COMMAND, PATIENCE, no_more_threads

SHORT_OF_MEMORY = """
import os, resource, threading
import captioner_svc.entry, encoder_svc.entry, gateway.api.entry, matcher_svc.entry
from skycaption.ingest.pipeline import lanes
from skycaption_app.cli.main import main

def stage(*given, stage=lanes.stage_tiles):
    with open("/proc/self/statm") as sizes:
        used = int(sizes.read().split()[0]) * os.sysconf("SC_PAGE_SIZE")
    resource.setrlimit(resource.RLIMIT_AS, (used + 200 * 2**20, -1))
    return stage(*given)

threading.stack_size(2**20)
lanes.stage_tiles = stage
main()
"""
linux_only = pytest.mark.skipif(sys.platform != "linux", reason="only Linux holds a process to its address space")


def last_words(command, **options):
    done = subprocess.run(command, capture_output=True, text=True, timeout=PATIENCE, **options)
    assert (done.returncode, "Traceback" in done.stderr) == (1, False), done.stderr
    return done.stderr.splitlines()[-1]


@linux_only
def test_a_command_with_no_room_for_threads_says_so_and_stops(archive, photos):
    limited = ["bash", "-c", 'ulimit -s 1000000 -v 3000000; exec "$@"', "-", COMMAND]
    assert last_words([*limited, "index", photos, "--archive", archive]).startswith(
        "Error: skycaption cannot start another thread"
    )
    assert not archive.exists()


@linux_only
def test_a_run_that_has_no_memory_for_the_model_says_so_and_resumes_later(client, archive, photos, monkeypatch):
    client.index(photos / "0.png")
    monkeypatch.setenv("MALLOC_ARENA_MAX", "1")
    command = [sys.executable, "-c", SHORT_OF_MEMORY, "index", photos, "--archive", archive]
    assert last_words(command).startswith("Error: The captioner ran out of memory")
    report = client.index(photos)
    assert (report.unchanged, report.added) == (1, 5)


def failure_of(act):
    with pytest.raises(BaseException) as caught:  # noqa: PT011
        act()
    return caught.value


def test_each_librarys_own_words_for_it_are_known():
    import numpy as np
    import torch

    for act in (lambda: bytes(2**60), lambda: np.empty(2**60, np.uint8), lambda: torch.empty(2**58)):
        assert "ran out of memory" in str(exhaustion(failure_of(act)))
    with no_more_threads():
        assert "cannot start another thread" in str(exhaustion(failure_of(threading.Thread().start)))


def test_a_users_text_is_not_taken_for_it(tmp_path):
    assert exhaustion(failure_of((tmp_path / "out of memory.jpg").read_bytes)) is None
    assert exhaustion(InvalidInputError("'out of memory' is not a date.")) is None
