import threading

import pytest

from captioner_svc.batching import Batcher
from skycaption.errors import BusyError


@pytest.fixture
def held():
    """A batcher whose model is busy with picture 0 until `release` is set. It describes a picture as its negative."""
    batches, started, release = [], threading.Event(), threading.Event()

    def describe(pictures):
        batches.append(list(pictures))
        started.set()
        release.wait()
        return [-picture for picture in pictures]

    batcher = Batcher(describe, batch_size=4, max_queued=6)
    batcher.submit([0], urgent=False)
    started.wait()
    yield batcher, batches, release
    release.set()
    batcher.close()


def test_concurrent_calls_share_a_batch_and_each_gets_its_own_results(held):
    batcher, batches, release = held
    calls = [batcher.submit(pictures, urgent=False) for pictures in ([1], [2, 3], [4, 5])]
    release.set()
    assert [[each.result() for each in call] for call in calls] == [[-1], [-2, -3], [-4, -5]]
    assert batches == [[0], [1, 2, 3, 4], [5]]


def test_a_search_goes_ahead_of_a_full_queue_of_bulk_work(held):
    batcher, batches, release = held
    bulk = batcher.submit([1, 2, 3, 4, 5, 6], urgent=False)
    with pytest.raises(BusyError):
        batcher.submit([7], urgent=False)
    batcher.submit([9], urgent=True)
    release.set()
    bulk[-1].result()
    assert batches == [[0], [9], [1, 2, 3, 4], [5, 6]]


def test_abandoned_pictures_are_never_run(held):
    batcher, batches, release = held
    abandoned, wanted = batcher.submit([1, 2], urgent=False)
    abandoned.cancel()
    release.set()
    assert wanted.result() == -2
    assert batches == [[0], [2]]


def test_a_failed_batch_fails_its_callers_and_no_one_after(held):
    batcher, _, release = held
    (bad,) = batcher.submit(["not a picture"], urgent=True)
    (good,) = batcher.submit([1], urgent=False)
    release.set()
    assert isinstance(bad.exception(), TypeError)
    assert good.result() == -1
