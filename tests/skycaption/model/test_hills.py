import numpy as np
import pytest
import torch
from scipy import ndimage

from captioner_svc.embedding.cells import blurred
from skycaption.model.hills import by_contrast, hills_of, sharpened, with_contrast
from skycaption_lab.training.recipes import GROUND

AROUND = np.ones((3, 3))


def rise_by_flooding(heights, peak, floor):
    """How far the water must fall before the peak's island holds a higher point."""
    for level in np.sort(heights[(heights > floor) & (heights <= heights[peak])])[::-1]:
        islands, _ = ndimage.label(heights >= level, AROUND)
        if heights[islands == islands[peak]].max() > heights[peak]:
            return heights[peak] - level
    return heights[peak] - floor


@pytest.mark.parametrize("seed", range(8))
def test_hills_are_the_peaks_that_flooding_finds(seed):
    heights = ndimage.gaussian_filter(np.random.default_rng(seed).normal(0, 8, (17, 23)), 1)
    floor, depth = -1.0, 0.8
    peaks = map(tuple, np.argwhere((heights == ndimage.maximum_filter(heights, 3)) & (heights > floor)).tolist())
    rises = {peak: rise_by_flooding(heights, peak, floor) for peak in peaks}
    expected = {peak: rise for peak, rise in rises.items() if rise >= depth or rise == heights[peak] - floor}

    hills = hills_of(heights, floor, depth)
    assert dict(zip(map(tuple, hills.peaks.tolist()), hills.rises, strict=True)) == pytest.approx(expected)
    assert ((hills.labels > 0) == (heights > floor)).all()
    for number, peak in enumerate(hills.peaks, 1):
        assert heights[hills.labels == number].max() == heights[tuple(peak)]
        assert ndimage.label(hills.labels == number, AROUND)[1] == 1


def test_level_ground_is_one_hill_and_low_ground_none():
    assert len(hills_of(np.ones((6, 6)), 0, 0.1).peaks) == 1
    assert len(hills_of(np.ones((6, 6)), 2, 0.1).peaks) == 0


def test_sharpening_undoes_the_stored_blur():
    truth = np.random.default_rng(0).normal(size=(14, 14))
    stored = blurred(torch.tensor(truth[None, ..., None]).float(), GROUND.blur)[0, ..., 0].double().numpy()
    exact = GROUND.model_copy(update={"finding": GROUND.finding.model_copy(update={"smoothing": 1e-9})})
    assert sharpened(stored, exact) == pytest.approx(truth, abs=1e-2)
    assert sharpened(np.full((14, 14), 3.0), GROUND) == pytest.approx(np.full((14, 14), 3.0))


@pytest.mark.parametrize("seed", range(3))
def test_a_finder_reads_cells_as_it_learnt_them(seed):
    chance = np.random.default_rng(seed)
    codes, weights = chance.normal(size=(14, 14, 6)).astype(np.float32), chance.normal(size=13).astype(np.float32)
    learnt = with_contrast(codes, GROUND) @ weights[:-1] + weights[-1]
    assert by_contrast(codes, weights, GROUND) == pytest.approx(learnt, abs=1e-3)


def test_level_ground_has_no_contrast_and_a_lone_cell_has_most():
    codes = np.full((14, 14, 1), 5, np.float32)
    assert with_contrast(codes, GROUND) == pytest.approx(np.broadcast_to([5, 0], (14, 14, 2)), abs=1e-4)
    codes[3, 9] = 6
    assert np.unravel_index(with_contrast(codes, GROUND)[..., 1].argmax(), (14, 14)) == (3, 9)
