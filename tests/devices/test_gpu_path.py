"""The captioner's path for a GPU, as far as a CPU can run it, and the whole of it where there is a GPU."""

import numpy as np
import pytest
import torch
from PIL import Image

from captioner_svc.embedding.embedder import Embedder
from captioner_svc.embedding.preprocessing import squares_by_pillow, squares_on_device
from captioner_svc.model import CaptionModel
from skycaption.errors import InvalidInputError, ModelError
from skycaption.model import DEFAULT_MODEL, ModelFolder
from skycaption_app.demo import draw_scenes
from tests.support.pictures import pixels
from tests.support.rasters import noise


def test_resizing_on_the_device_matches_pillow_for_mixed_sizes():
    sizes = [(224, 224), (448, 300), (31, 500), (224, 224), (256, 256), (1, 1), (448, 300)]
    pictures = [noise(width, height, seed) // 2 + 64 for seed, (width, height) in enumerate(sizes)]
    ours, reference = (resize(pictures, 224, torch.device("cpu")) for resize in (squares_on_device, squares_by_pillow))
    assert (ours - reference).abs().max() <= 2
    assert (ours - reference).abs().mean() < 0.2


def test_after_running_out_of_memory_batches_shrink_and_captions_stay(tiny, monkeypatch):
    model, pictures = CaptionModel(ModelFolder.open(tiny), "cpu"), [pixels(seed) for seed in range(9)]
    expected, embed, tried, room = model.describe(pictures), Embedder.embed, [], [2]

    def cramped(backbone, batch):
        tried.append(len(batch))
        if len(batch) > room[0]:
            raise torch.OutOfMemoryError
        return embed(backbone, batch)

    monkeypatch.setattr(Embedder, "embed", cramped)
    assert [each.captions for each in model.describe(pictures)] == [each.captions for each in expected]
    assert tried == [9, 4, 2, 2, 2, 2, 1]
    room[0] = 0
    with pytest.raises(ModelError, match="SKYCAPTION_DEVICE=cpu"):
        model.describe(pictures)


def test_a_device_that_is_not_there_is_named(tiny):
    with pytest.raises(InvalidInputError, match="cuda:99"):
        CaptionModel(ModelFolder.open(tiny), "cuda:99")


@pytest.mark.skipif(not torch.cuda.is_available(), reason="there is no CUDA device")
def test_cuda_describes_pictures_as_the_cpu_does(tmp_path):
    pictures = [np.asarray(Image.open(path)) for path in draw_scenes(tmp_path)]
    cpu, cuda = (CaptionModel(ModelFolder.open(DEFAULT_MODEL), name).describe(pictures) for name in ("cpu", "cuda"))
    assert min(a.vector @ b.vector for a, b in zip(cpu, cuda, strict=True)) > 0.999
    assert np.mean([a.captions[0].text == b.captions[0].text for a, b in zip(cpu, cuda, strict=True)]) >= 0.8
