"""A model of any format, as the start of further training in the current one."""

import numpy as np

from skycaption.model import ModelFolder, Part
from skycaption.model.config import FORMAT, ModelConfig


def current_config(model: ModelFolder) -> ModelConfig:
    config = model.config.model_copy(update={"format": FORMAT})
    if not _has_linear_adapters(model):
        return config
    return config.model_copy(update={"traits": model.part("encoder").arrays["text.projection"].shape[1] + 1})


def current_parts(model: ModelFolder) -> tuple[Part, Part]:
    """The captioner's part and the encoder's."""
    captioner, encoder = model.part("captioner"), model.part("encoder")
    if not _has_linear_adapters(model):
        return captioner, encoder
    # Format 1's text adapter met whitened vectors, so a tower that passes them straight on keeps all that it learnt.
    text, image = encoder.under("text"), encoder.under("image")
    axes, hidden = text["head.output.weight"].shape
    tower = Part(arrays={f"traits.{name}": text[name] for name in ("centre", "projection")})
    example = Part(arrays={f"example.{name}": image[name] for name in ("centre", "precision")})
    return (
        captioner | tower | _straight_head("traits", axes, hidden),
        encoder | example | _straight_head("example", axes + 1, hidden),
    )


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
    return model.config.ranking.adapters and not model.config.traits
