"""Edges follow the picture."""

import numpy as np
import pytest
import torch

from captioner_svc.detection.areas import snapped
from captioner_svc.detection.cover import SIDE, STRIDE
from skycaption.model.detection import WINDOW


@pytest.mark.parametrize("off", [-2, 2])
def test_a_soft_edge_that_is_a_little_off_moves_to_the_change_of_colour(off):
    window = np.full((WINDOW, WINDOW, 3), (30, 110, 40), np.uint8)
    window[:, 202:] = 190, 50, 40
    chances = ((STRIDE * (torch.arange(SIDE) + 0.5) - 202 - off) / 3).sigmoid().expand(SIDE, SIDE)
    assert ((snapped(chances, window) > 0.5) == (torch.arange(WINDOW) >= 202)).all()
