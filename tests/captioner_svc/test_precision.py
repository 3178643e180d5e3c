import threading

import numpy as np
import pytest
import torch
from PIL import Image
from torch import nn

from captioner_svc.embedding.embedder import Embedder
from captioner_svc.model import CaptionModel
from captioner_svc.workers import Workers
from skycaption.model import DEFAULT_MODEL, ModelFolder
from skycaption.model.ground import Ground
from skycaption.model.inference import int8
from skycaption_app.demo import draw_scenes

needs_int8 = pytest.mark.skipif(not int8.is_supported(), reason="this processor has no AVX2")


@pytest.fixture(scope="module")
def exact(tmp_path_factory):
    folder = ModelFolder.open(DEFAULT_MODEL)
    ground = Ground(folder.config.ground, folder.part("captioner"))
    pictures = [np.asarray(Image.open(path)) for path in draw_scenes(tmp_path_factory.mktemp("scenes"), each=1)[:2]]
    return pictures, ground, Embedder(folder.config.backbone, "cpu", ground, exact=True).embed(pictures)


@needs_int8
def test_rounded_weights_stay_within_their_tolerance_and_ignore_the_batch(exact):
    (pictures, ground, true), model = exact, CaptionModel(ModelFolder.open(DEFAULT_MODEL), "cpu")
    described, for_cells = model.describe(pictures), ground.cell_queries(ground.glossary).vectors
    for each, vector, cells in zip(described, true.vectors, true.cells, strict=True):
        assert 0.997 < each.vector @ vector < 1 - 1e-6
        best = [(one.codes.reshape(196, -1) @ for_cells.T).max(0) for one in (cells, each.cells)]
        assert np.abs(best[0] - best[1]).mean() < 0.35
    # Each core gets one of the first batch, and several of this one.
    among_more = model.describe(pictures[::-1] * (torch.get_num_threads() + 1))[0]
    np.testing.assert_allclose(among_more.vector, described[1].vector, atol=1e-6)
    assert among_more.captions == described[1].captions


@needs_int8
@pytest.mark.parametrize("seed", range(4))
def test_an_int8_layer_bears_huge_channels_and_tokens(seed):
    torch.manual_seed(seed)
    layer, tokens = nn.Linear(256 * (seed + 1), 40).requires_grad_(False), torch.randn(2, 9, 256 * (seed + 1))
    tokens[..., 7] *= 60
    tokens[0, 0] *= 1e4
    tokens[0, 1] = 0
    errors = (int8.Int8Linear(layer)(tokens) - layer(tokens)).norm(dim=-1) / layer(tokens).norm(dim=-1)
    assert errors.max() < 0.02


@needs_int8
def test_the_largest_products_do_not_overflow():
    """One channel in each block becomes 32 equal ones, so every input and weight is at the top of its range."""
    layer, tokens = nn.Linear(256, 16).requires_grad_(False), torch.zeros(3, 256)
    layer.weight.zero_()
    layer.weight[:, ::32] = tokens[:, ::32] = 1
    torch.testing.assert_close(int8.Int8Linear(layer)(tokens), layer(tokens), rtol=0.01, atol=0)


def test_workers_keep_the_order_and_take_one_core_each_from_no_other_thread():
    before, later = torch.get_num_threads(), []
    torch.set_num_threads(3)
    try:
        made = Workers().share(lambda share: [(each, torch.get_num_threads()) for each in share], range(7))
        thread = threading.Thread(target=lambda: later.append(torch.get_num_threads()))
        thread.start()
        thread.join()
    finally:
        torch.set_num_threads(before)
    assert (made, later) == ([(each, 1) for each in range(7)], [3])
