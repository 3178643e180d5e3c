"""A model with tiny backbones, trained in seconds by the product's own code on pictures of plain colours."""

import json
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
from PIL import Image

from skycaption.model import ModelFolder, Part
from skycaption.model.config import LeewayConfig, LengthConfig
from skycaption.model.pretrained import quiet_transformers

SCENES = {
    "forest": ((30, 110, 40), "many green trees are in a forest"),
    "harbour": ((30, 60, 170), "several boats are moored in a blue harbour"),
    "desert": ((220, 200, 120), "a piece of yellow sand in a desert"),
    "airport": ((130, 130, 130), "two planes are parked at a gray airport"),
    "town": ((190, 50, 40), "some houses with red roofs are near a road"),
    "snow": ((240, 240, 245), "white snow covers a mountain"),
}
"""The colour of each kind of scene, and its caption."""


def draw_scene(name: str, seed: int = 0, side: int = 48) -> np.ndarray:
    rng = np.random.default_rng([seed, *SCENES[name][0]])
    colour = np.array(SCENES[name][0]) + rng.normal(0, 12, 3)
    return (colour + rng.normal(0, rng.uniform(0, 20), (side, side, 3))).clip(0, 255).astype(np.uint8)


def write_scenes(folder: Path, each: int = 10) -> Path:
    """A data set with classes and labels. Of every ten pictures of a kind, six train, two validate and two test."""
    folder.mkdir(parents=True, exist_ok=True)
    rows = []
    for name, (_, caption) in SCENES.items():
        for number in range(each):
            Image.fromarray(draw_scene(name, number)).save(folder / f"{name}_{number}.png")
            rows.append(
                {
                    "image": f"{name}_{number}.png",
                    "captions": [caption, f"there is a {name}"],
                    "split": ("train", "train", "train", "val", "test")[number % 5],
                    "class": name,
                    "labels": [name, "water" if name in ("harbour", "snow") else "land"],
                }
            )
    path = folder / "captions.jsonl"
    path.write_text("".join(json.dumps(row) + "\n" for row in rows))
    return path


def _write_backbones(folder: Path) -> tuple[Path, Path]:
    import sentencepiece
    import torch
    from safetensors.torch import save_file
    from tokenizers import Tokenizer, models
    from transformers import BertConfig, BertModel, SiglipConfig, SiglipModel

    captions = [caption for _, caption in SCENES.values()]
    words = ["[UNK]", *sorted({word for caption in captions for word in caption.split()})]
    size = {"hidden_size": 32, "intermediate_size": 64, "num_hidden_layers": 1, "num_attention_heads": 2}
    text = size | {"vocab_size": 64, "bos_token_id": None, "eos_token_id": 1}
    with torch.random.fork_rng(devices=[]), quiet_transformers():
        torch.manual_seed(0)
        networks = {
            "siglip": SiglipModel(
                SiglipConfig(text_config=text, vision_config=size | {"image_size": 32, "patch_size": 8})
            ),
            "bert": BertModel(BertConfig(vocab_size=len(words), **size)),
        }
    for name, network in networks.items():
        (folder / name).mkdir(parents=True, exist_ok=True)
        network.config.to_json_file(folder / name / "config.json")
        save_file(network.state_dict(), folder / name / "model.safetensors")
    with (folder / "siglip" / "spiece.model").open("wb") as file:
        sentencepiece.SentencePieceTrainer.train(
            sentence_iterator=iter([*captions, "abcdefghijklmnopqrstuvwxyz"]),
            model_writer=file,
            model_type="char",
            minloglevel=2,
        )
    tokeniser = Tokenizer(models.WordLevel({word: row for row, word in enumerate(words)}, "[UNK]"))
    tokeniser.save(str(folder / "bert" / "tokenizer.json"))
    return folder / "siglip", folder / "bert"


_COVER = ("trees", "water", "bare ground", "pavement", "buildings", "snow")


def _learn_ground(config, features):
    """Its random text model can tell neither things nor languages, so the cover is all that its cells know."""
    import torch

    from captioner_svc.embedding.cells import CellCoder
    from skycaption_lab.training.ground.axes import learn_axes
    from skycaption_lab.training.ground.cover import LabelledCells, learn_cover
    from skycaption_lab.training.ground.languages import learn_languages

    kinds = [(name, kind, seed) for name, kind in zip(SCENES, _COVER, strict=True) for seed in range(6)]
    raw = torch.from_numpy(features.raw_cells(config.backbone, [draw_scene(name, seed) for name, _, seed in kinds]))
    embed_texts = partial(features.texts, config.backbone)
    ground = learn_axes(config.ground, raw, embed_texts)
    cells = CellCoder(ground, torch.device("cpu")).code(raw.float())
    lessons = [LabelledCells.of_labels(each, [[kind]]) for each, (_, kind, _) in zip(cells, kinds, strict=True)]
    always_english = Part(arrays={"languages.bias": np.array([-100], np.float32)})
    return (
        ground.part | learn_cover(ground, embed_texts, lessons) | learn_languages(ground, embed_texts) | always_english
    )


def tiny_recipe(folder: Path):
    """The default recipe, scaled down, with its backbones written into the folder."""
    from skycaption.model.config import CaptionsConfig, Weights
    from skycaption.model.progress import unreported
    from skycaption_lab.data.features import Features
    from skycaption_lab.training.recipes import DEFAULT, local_weights

    siglip, bert = _write_backbones(folder)
    recipe = replace(
        DEFAULT.with_backbone(siglip),
        sentence_model=local_weights(bert),
        decoder=replace(DEFAULT.decoder, learning_rate=1e-2, min_steps=200),
        adapters=replace(DEFAULT.adapters, min_steps=30),
    )
    config = DEFAULT.config
    decoder = config.decoder.model_copy(update={"width": 32, "layers": 1, "max_words": 12})
    captions = CaptionsConfig(naming=Weights(bias=-10), possible=0, same_cover=2, sure=0, overhead=-1)
    weights = {
        "sentence": Weights(tile=1, cell=0.02, traits=6, words=3, bias=-2),
        "picture": Weights(tile=12.2, traits=9.2, bias=-15.6),
        "length": LengthConfig(),
        "dry_land": None,
        "leeway": LeewayConfig(),
    }
    recipe = recipe.configured(
        name="tiny",
        decoder=decoder,
        ground=config.ground.model_copy(update={"captions": captions}),
        ranking=config.ranking.model_copy(update=weights),
    )
    return replace(recipe, ground=_learn_ground(recipe.config, Features(folder / "cache", unreported, "cpu")))


def make_tiny_model(folder: Path, seed: int = 0) -> ModelFolder:
    """The model names its backbone by absolute path, within the folder, so a copy works while the folder lasts."""
    from skycaption.model.progress import unreported
    from skycaption_lab.data.collection import load_collection
    from skycaption_lab.data.features import Features
    from skycaption_lab.data.splits import given_split
    from skycaption_lab.training.trainer import Trainer

    recipe = replace(tiny_recipe(folder / "backbones"), seed=seed)
    samples = load_collection(write_scenes(folder / "scenes")).samples
    split = given_split(samples, seed)
    features = Features(folder / "cache", unreported, "cpu")
    embeddings = features.pictures(recipe.config.backbone, samples)
    return Trainer(recipe, features, unreported).train(samples, embeddings, split, folder, ["drawn scenes"]).folder
