import numpy as np
import pytest

from encoder_svc.things.surroundings import surroundings_of
from skycaption.model.config import FindingConfig

CONFIG = FindingConfig()


def log_odds(shift, seed, marks=5):
    """For fresh tiles like the marked ones, and for other tiles."""
    marked, fresh, others, unseen = np.random.default_rng(seed).normal(size=(4, 64, 200))
    marked[:, :10] += shift
    fresh[:, :10] += shift
    weights = surroundings_of(marked[:marks], np.ones(marks, bool), others, CONFIG).weights
    return [CONFIG.taught_tile * (each @ weights[:-1] + weights[-1]).mean() for each in (fresh, unseen)]


@pytest.mark.parametrize("seed", range(5))
def test_surroundings_count_only_as_far_as_they_tell_marked_tiles_apart(seed):
    like, unlike = log_odds(3, seed)
    assert unlike < -2.5 < 0 < like < 2
    assert np.abs(log_odds(0, seed)).max() < 0.7
    assert log_odds(3, seed, marks=1) == [0, 0]
