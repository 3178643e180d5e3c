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
    tower = {
        "traits.centre": text["centre"],
        "traits.projection": text["projection"],
        "traits.head.direct.weight": np.eye(axes),
        "traits.head.output.weight": np.zeros((axes, hidden)),
    }
    example = {f"example.{name}": image[name] for name in ("centre", "precision")}
    return captioner | Part(arrays=tower), encoder | Part(arrays=example)


def _has_linear_adapters(model: ModelFolder) -> bool:
    return model.config.ranking.adapters and not model.config.traits
