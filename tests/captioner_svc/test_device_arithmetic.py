"""Captions on a pretend device, which computes on the processor and refuses what a GPU would refuse."""

from collections import Counter

import pytest
import torch
from torch.overrides import TorchFunctionMode
from torch.utils._pytree import tree_leaves, tree_map
from torch.utils.weak import WeakIdKeyDictionary

from captioner_svc.embedding.embedder import Embedder
from captioner_svc.model import writer_of
from skycaption.model import ModelFolder
from skycaption.model.ground import Ground
from tests.support.data import ROOT
from tests.support.tiny_model import SCENES, draw_scene

AWAY, HOST = torch.device("meta"), torch.device("cpu")
WAITING = {"cpu", "tolist", "item", "__bool__", "nonzero", "unique"}


class Elsewhere(TorchFunctionMode):
    """`calls` counts the operations on the device by name."""

    def __init__(self):
        self.there, self.calls = WeakIdKeyDictionary(), Counter()

    def move(self, network, device):
        self.there.update((each, True) for each in (*network.parameters(), *network.buffers()) if device == AWAY)
        return network

    def __torch_function__(self, function, _types, given=(), named=None):
        parts, name = tree_leaves((given, named)), function.__name__
        tensors = [each for each in parts if isinstance(each, torch.Tensor)]
        devices = [each for each in parts if isinstance(each, torch.device)]
        is_there = any(each in self.there for each in tensors)
        if is_there and name == "__get__" and function.__self__ is torch.Tensor.device:
            return AWAY
        assert not is_there or (name != "numpy" and all(each in self.there for each in tensors if each.ndim)), name
        given, named = tree_map(lambda each: HOST if isinstance(each, torch.device) else each, (given, named or {}))
        result = function(*given, **named)
        goes_there = devices == [AWAY] if devices else is_there and name != "cpu"
        if goes_there != is_there and name in ("to", "cpu"):
            result = result.clone()
        self.there.update((each, True) for each in tree_leaves(result) if goes_there and isinstance(each, torch.Tensor))
        self.calls[name] += is_there
        return result


@pytest.mark.parametrize("release", [None, "second_release"])
def test_captions_are_the_same_on_a_device_and_its_waits_do_not_grow_with_the_batch(tiny, monkeypatch, release):
    folder = ModelFolder.open(ROOT / "tests" / "formats" / release / "model" if release else tiny)
    config, part = folder.config, folder.part("captioner")
    batch = Embedder(config.backbone, "cpu", Ground.of(config.ground, part)).batch(list(map(draw_scene, SCENES)))
    expected, device, waits = writer_of(config, part).write(batch), Elsewhere(), []
    monkeypatch.setattr(torch.nn.Module, "to", lambda network, where: device.move(network, where))
    with device:
        writer = writer_of(config, part, AWAY)
        for times in (1, 3):
            device.calls.clear()
            described = writer.write(
                tree_map(lambda each, n=times: each if each is None else torch.cat([each] * n), batch)
            )
            assert [each.captions for each in described] == [each.captions for each in expected] * times
            waits.append(sum(device.calls[name] for name in WAITING))
    assert 0 < waits[0] == waits[1] < 2 * config.decoder.max_words + 20
