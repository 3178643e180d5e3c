"""Boxes meet just where shapely says that they do."""

from itertools import product

import numpy as np
import pytest
import shapely

from matcher_svc.grid import boxes


def scattered(random, count):
    """On whole numbers, so that many only touch, and of very unlike sizes."""
    corners = random.integers(0, 300, (count, 2))
    return np.hstack([corners, corners + random.integers(0, 2 ** random.integers(1, 8, (count, 1)), (count, 2))]) * 1.0


@pytest.mark.parametrize("seed", range(4))
def test_pairs_and_questions_agree_with_shapely(seed, monkeypatch):
    monkeypatch.setattr(boxes, "_AT_ONCE", 50)
    random = np.random.default_rng(seed)
    ours, theirs = scattered(random, 300), scattered(random, 900)
    expected = shapely.STRtree(shapely.box(*theirs.T)).query(shapely.box(*ours.T))
    assert sorted(boxes.touching(ours, theirs, 0).T.tolist()) == sorted(expected.T.tolist())
    for count in (0, 1, 5):
        assert boxes.Boxes(theirs).meeting(ours[:count]).tolist() == sorted(set(expected[1, expected[0] < count]))


def test_each_block_has_the_tiles_that_reach_it():
    spans, expected = (scattered(np.random.default_rng(0), 200) // 40).astype(int) - 3, {}
    for tile, (left, top, right, bottom) in enumerate(spans.tolist()):
        for block in product(range(left, right + 1), range(top, bottom + 1)):
            expected.setdefault(block, []).append(tile)
    assert {block: own.tolist() for block, own in boxes.by_block(spans).items()} == expected


def test_no_boxes_meet_nothing():
    none, one = np.empty((0, 4)), np.array([(0, 0, 1.0, 1)])
    assert (boxes.touching(none, one).size, boxes.touching(one, none).size, boxes.Boxes(none).meeting(one).size) == (
        0,
        0,
        0,
    )
