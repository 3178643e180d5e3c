"""The captioner's path for a GPU, as far as a CPU can run it, and the whole of it where there is a GPU."""

import numpy as np
import pytest
import torch
from PIL import Image

from captioner_svc.devices import usable_device
from captioner_svc.embedding.embedder import Embedder
from captioner_svc.embedding.preprocessing import squares_by_pillow, squares_on_device
from captioner_svc.model import CaptionModel
from captioner_svc.relations.detectors import Detector
from skycaption.errors import ExhaustedError, InvalidInputError
from skycaption.model import DEFAULT_MODEL, ModelFolder
from skycaption.model.inference import int8
from skycaption_app.demo import draw_scenes
from tests.support.pictures import pixels
from tests.support.rasters import noise

shortages = pytest.mark.parametrize(
    "shortage", [torch.OutOfMemoryError(), RuntimeError("MPS backend out of memory (MPS allocated: 9 GB)")]
)


def test_resizing_on_the_device_matches_pillow_for_mixed_sizes():
    sizes = [(224, 224), (448, 300), (31, 500), (224, 224), (256, 256), (1, 1), (448, 300)]
    pictures = [noise(width, height, seed) for seed, (width, height) in enumerate(sizes)]
    ours, reference = (resize(pictures, 224, torch.device("cpu")) for resize in (squares_on_device, squares_by_pillow))
    assert (ours - reference).abs().max() <= 2
    assert (ours != reference).float().mean() < 0.002


@shortages
def test_batches_shrink_while_memory_is_short_and_grow_again_and_captions_stay(tiny, monkeypatch, shortage):
    model, pictures = CaptionModel(ModelFolder.open(tiny), "cpu"), [pixels(seed) for seed in range(9)]
    expected, embed, tried, room = model.describe(pictures), Embedder.batch, [], [2]

    def cramped(backbone, batch):
        tried.append(len(batch))
        if len(batch) > room[0]:
            raise shortage
        return embed(backbone, batch)

    monkeypatch.setattr(Embedder, "batch", cramped)
    assert [each.captions for each in model.describe(pictures)] == [each.captions for each in expected]
    assert tried == [9, 4, 2, 2, 2, 2, 1]
    room[0] = 9
    monkeypatch.setattr("captioner_svc.model._BATCHES_BEFORE_GROWING", 5)
    for _ in range(10):
        model.describe(pictures)
    assert tried[-1] == 9
    room[0] = 0
    with pytest.raises(ExhaustedError, match="SKYCAPTION_DEVICE=cpu"):
        model.describe(pictures)


@shortages
def test_a_shortage_in_loading_or_in_the_detector_gets_its_remedy(tiny, monkeypatch, shortage):
    def short(*_, **__):
        raise shortage

    class Greedy(Detector):
        _run = short

    with pytest.raises(ExhaustedError, match="SKYCAPTION_DEVICE=cpu"):
        Greedy(torch.nn.Identity(), "cpu").detect(pixels(0))
    monkeypatch.setattr(torch.nn.Module, "to", short)
    for load in (lambda: Greedy(torch.nn.Identity(), "cpu"), lambda: CaptionModel(ModelFolder.open(tiny), "cpu")):
        with pytest.raises(ExhaustedError, match="SKYCAPTION_DEVICE=cpu"):
            load()


def test_a_card_that_torch_has_no_kernels_for_gives_way_to_the_cpu_unless_it_was_named(monkeypatch, caplog):
    def no_kernels(*_, **__):
        raise RuntimeError("CUDA error: no kernel image is available for execution on the device\nMore lines")

    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch, "ones", no_kernels)
    assert (usable_device(None).type, "no kernel image" in caplog.text) == ("cpu", True)
    with pytest.raises(InvalidInputError, match="no kernel image"):
        usable_device("cuda")


def test_a_device_that_is_not_there_is_named(tiny):
    with pytest.raises(InvalidInputError, match="cuda:99"):
        CaptionModel(ModelFolder.open(tiny), "cuda:99")


@pytest.mark.skipif(not torch.cuda.is_available(), reason="there is no CUDA device")
def test_cuda_describes_pictures_as_the_cpu_does_in_float32(tmp_path, monkeypatch):
    """The CPU's int8 is further from float32 than half precision is, and has a test of its own."""
    monkeypatch.setattr(int8, "is_supported", lambda: False)
    pictures = [np.asarray(Image.open(path)) for path in draw_scenes(tmp_path)]
    cpu, cuda = (CaptionModel(ModelFolder.open(DEFAULT_MODEL), name).describe(pictures) for name in ("cpu", "cuda"))
    assert min(a.vector @ b.vector for a, b in zip(cpu, cuda, strict=True)) > 0.999
    assert np.mean([a.captions[0].text == b.captions[0].text for a, b in zip(cpu, cuda, strict=True)]) >= 0.8
