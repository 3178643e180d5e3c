import numpy as np
import pytest
import torch

from captioner_svc.embedding.embedder import Embedder
from captioner_svc.embedding.textures import TextureReducer, learn_reducer
from skycaption.model import ModelFolder
from skycaption.model.fitting import seeded
from skycaption.model.linalg import unit
from skycaption.model.pretrained import load_transformer
from skycaption.model.training_data import Embeddings
from skycaption.model.traits import item_traits, query_traits
from tests.support.tiny_model import draw_scene


@pytest.mark.parametrize("seed", range(5))
def test_a_query_gives_direction_and_level_the_weights_that_it_asks_for(seed):
    rng = np.random.default_rng(seed)
    directions, levels, weights = unit(rng.normal(size=(6, 9))), rng.normal(size=6), rng.normal(size=9)
    scores = item_traits(directions, levels) @ query_traits(weights, level=-3)
    assert scores == pytest.approx(directions @ weights - 3 * levels, abs=1e-5)


def test_texture_is_the_mean_and_deviation_of_the_last_layers_normalised_patches(tiny):
    config, picture = ModelFolder.open(tiny).config.backbone, draw_scene("town", side=32)
    tower, seen = load_transformer("SiglipVisionModel", config), []
    next(part for name, part in tower.named_modules() if name.endswith("post_layernorm")).register_forward_hook(
        lambda _module, inputs, _output: seen.append(inputs[0][0].detach().numpy())
    )
    tower(pixel_values=torch.tensor(picture).permute(2, 0, 1)[None] / 127.5 - 1)
    patches = (seen[0] - seen[0].mean(1, keepdims=True)) / seen[0].std(1, keepdims=True)
    (texture,) = Embedder(config, "cpu").embed([picture]).textures
    assert texture.reshape(3, 2, -1)[-1] == pytest.approx(np.stack([patches.mean(0), patches.std(0)]), abs=1e-3)


@pytest.mark.parametrize("pictures", [2, 3, 300])
def test_textures_count_about_as_much_as_vectors_however_few_or_flat(pictures):
    rng = np.random.default_rng(pictures)
    textures = np.hstack([30 * rng.normal(size=(pictures, 250)), np.ones((pictures, 6))], dtype=np.float32)
    embeddings = Embeddings(unit(rng.normal(size=(pictures, 16))), textures)
    with seeded(0):
        inputs = TextureReducer(learn_reducer(embeddings, textures[:0])).inputs(embeddings)
    np.testing.assert_array_equal(inputs[:, :16], embeddings.vectors)
    assert inputs[:, 16:].var(0).sum() / embeddings.vectors.var(0).sum() == pytest.approx(1.5, rel=0.02)


def test_what_blurring_does_to_a_texture_does_not_reach_the_networks():
    rng = np.random.default_rng(0)
    softness = rng.normal(size=250)
    textures = (rng.normal(size=(300, 250)) + rng.normal(size=(300, 1)) * softness).astype(np.float32)
    embeddings = Embeddings(unit(rng.normal(size=(300, 16))), textures)
    with seeded(0):
        reducer = TextureReducer(learn_reducer(embeddings, (rng.random((32, 1)) * softness).astype(np.float32)))
    sharp, soft = (reducer.inputs(Embeddings(embeddings.vectors, each)) for each in (textures, textures + 3 * softness))
    assert np.abs(soft - sharp).max() < 0.02 * sharp[:, 16:].std()
