import shutil
import subprocess
import sys

import numpy as np
import pytest
import torch
from safetensors.torch import load_file, save_file
from scipy.ndimage import gaussian_filter
from torch.nn import functional

from captioner_svc.embedding.cells import CellCoder, blurred
from captioner_svc.embedding.embedder import Embedder
from skycaption.errors import ModelError
from skycaption.model import ModelFolder
from skycaption.model.ground import Ground
from skycaption.model.linalg import log_sum_exp
from skycaption.model.pretrained import WEIGHTS, load_transformer, weights_hash
from tests.support.pictures import pixels
from tests.support.rasters import noise


def ground_of(path):
    folder = ModelFolder.open(path)
    return folder.config.backbone, Ground(folder.config.ground, folder.part("captioner"))


def test_a_vector_is_the_networks_own_and_a_cell_is_what_its_head_makes_of_one_patch(tiny):
    config, picture = ground_of(tiny)[0], noise(32, 32, 0)
    network = load_transformer("SiglipVisionModel", config)
    output = network(pixel_values=torch.tensor(picture).permute(2, 0, 1)[None] / 127.5 - 1)
    seen = Embedder(config, "cpu").see([picture])
    torch.testing.assert_close(seen.vectors, output.pooler_output)
    torch.testing.assert_close(seen.cells.flatten(0, 2), network.head(output.last_hidden_state.transpose(0, 1)))


def test_the_image_tower_loads_without_transformers(tiny):
    script = """import pathlib, sys
from captioner_svc.model import CaptionModel, ModelFolder
CaptionModel(ModelFolder.open(pathlib.Path(sys.argv[1])), "cpu")
print(sorted({"torch._dynamo", "torchvision", "transformers"} & set(sys.modules)))"""
    assert subprocess.check_output([sys.executable, "-c", script, tiny], text=True) == "[]\n"


def test_a_backbone_saved_in_half_precision_sees_alike_and_an_incomplete_one_is_refused(tiny, tmp_path):
    config, _ = ground_of(tiny)
    folder = shutil.copytree(config.source, tmp_path / "backbone")
    weights = {name: each.bfloat16() for name, each in load_file(folder / WEIGHTS).items()}

    def see():
        save_file(weights, folder / WEIGHTS)
        saved = config.model_copy(update={"source": str(folder), "revision": weights_hash(folder)})
        return Embedder(saved, "cpu").see([pixels(0)]).vectors

    torch.testing.assert_close(see(), Embedder(config, "cpu").see([pixels(0)]).vectors, atol=0.05, rtol=0)
    del weights["vision_model.head.probe"]
    with pytest.raises(ModelError, match="lacks SigLIP's image tower"):
        see()


@pytest.mark.parametrize("side", [1, 4, 14])
def test_the_blur_is_scipys(side):
    cells = np.random.default_rng(side).normal(size=(2, side, side, 3)).astype(np.float32)
    expected = gaussian_filter(cells, (0, 0.7, 0.7, 0), mode="nearest", truncate=8)
    np.testing.assert_allclose(blurred(torch.tensor(cells), 0.7), expected, atol=1e-4)


def test_stored_cells_give_a_sentences_logit_above_ordinary_ground(tiny):
    config, ground = ground_of(tiny)
    raw = functional.normalize(Embedder(config, "cpu").see([pixels(0)]).cells, dim=-1)
    sentence = ground.glossary[100]
    logits = 100 * raw.numpy() @ sentence - log_sum_exp(100 * raw.numpy() @ ground.ordinary.T)
    expected = blurred(torch.tensor(logits[..., None]).float(), ground.config.blur)[0, ..., 0]
    coder, ((vector,), (offset,)) = CellCoder(ground, torch.device("cpu")), ground.cell_queries(sentence[None])
    unrounded = (coder.values(raw)[0].numpy() - ground.centre) / ground.steps
    np.testing.assert_allclose(unrounded @ vector + offset, expected, atol=0.05)


def test_a_cell_unlike_its_neighbours_is_a_key_cell(tiny):
    _, ground = ground_of(tiny)
    usual, odd = torch.tensor(ground.part.arrays["ground.mean_cell"]), torch.tensor(ground.axes[:, 0])
    raw = usual.repeat(1, 14, 14, 1)
    raw[0, 9, 3] += odd
    (cells,) = CellCoder(ground, torch.device("cpu")).code(raw)
    assert cells.keys[0] == 9 * 14 + 3
    assert len(set(cells.keys)) == ground.config.key_cells


def test_a_local_backbone_whose_weights_were_changed_is_refused(tiny, tmp_path):
    config, _ = ground_of(tiny)
    copy = config.model_copy(update={"source": str(shutil.copytree(config.source, tmp_path / "backbone"))})
    Embedder(copy, "cpu")
    weights = tmp_path / "backbone" / WEIGHTS
    weights.write_bytes(weights.read_bytes()[:-4] + b"\0\0\0\1")
    with pytest.raises(ModelError, match="not those that the model was trained with"):
        Embedder(copy, "cpu")
