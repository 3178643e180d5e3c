"""A model of any format, as the start of further training in the current one."""

import numpy as np

from skycaption.model import ModelFolder, Part
from skycaption.model.config import ModelConfig
from skycaption.model.formats.second_config import SecondConfig


def current_config(model: ModelFolder, recipe: ModelConfig) -> ModelConfig:
    """The recipe's config, with the backbone and the networks' sizes of a model of format 1 or 2."""
    old, traits = model.config, model.config.traits
    if _has_linear_adapters(model):
        traits = model.part("encoder").arrays["text.projection"].shape[1] + 1
    decoder = recipe.decoder.model_copy(
        update=old.decoder.model_dump(include={"architecture", "width", "layers", "max_words"})
    )
    return recipe.model_copy(
        update={"name": old.name, "backbone": old.backbone, "decoder": decoder, "words": old.words, "traits": traits}
    )


def current_parts(model: ModelFolder) -> tuple[Part, Part]:
    """The captioner's part and the encoder's."""
    captioner, encoder = model.part("captioner"), model.part("encoder")
    if not _has_linear_adapters(model):
        return captioner, encoder
    # Format 1's text adapter met whitened vectors, so a tower that passes them straight on keeps all that it learnt.
    text = encoder.under("text")
    axes, hidden = text["head.output.weight"].shape
    tower = Part(arrays={f"traits.{name}": text[name] for name in ("centre", "projection")})
    return captioner | tower | _straight_head("traits", axes, hidden), encoder


def _straight_head(prefix: str, size: int, hidden: int) -> Part:
    """The weights of a `Head` whose output is its input, until it is trained."""
    weights = {
        "direct.weight": np.eye(size),
        "hidden.weight": np.random.default_rng(0).normal(0, size**-0.5, (hidden, size)),
        "hidden.bias": np.zeros(hidden),
        "output.weight": np.zeros((size, hidden)),
    }
    return Part(arrays={f"{prefix}.head.{name}": array for name, array in weights.items()})


def _has_linear_adapters(model: ModelFolder) -> bool:
    return isinstance(model.config, SecondConfig) and model.config.ranking.adapters and not model.config.traits
