"""Networks of the right shapes and no knowledge, for timing on a machine that cannot reach the hub."""

import os
from pathlib import Path

from skycaption.errors import ModelError
from skycaption.model.detection import DINO, SAM, SIGLIP
from skycaption.model.pretrained import WEIGHTS, locate, quiet_transformers


def provide_weights(scratch: Path) -> str:
    """Gives "real", or "random" once this process and its children look in a cache of such."""
    try:
        for pretrained in (SIGLIP, DINO, SAM):
            locate(pretrained, ["config.json", WEIGHTS])
    except ModelError:
        _write_random(scratch)
        return "random"
    return "real"


def _write_random(cache: Path) -> None:
    import torch
    import transformers
    from huggingface_hub import constants

    torch.manual_seed(0)
    small = transformers.Dinov2WithRegistersConfig(
        hidden_size=384, num_attention_heads=6, patch_size=14, image_size=518
    )
    networks = {
        SIGLIP: transformers.SiglipVisionModel(transformers.SiglipVisionConfig()),
        DINO: transformers.Dinov2WithRegistersModel(small),
        SAM: transformers.Sam2Model(transformers.Sam2Config()),
    }
    with quiet_transformers():
        for pretrained, network in networks.items():
            repository = f"models--{pretrained.source.replace('/', '--')}"
            network.save_pretrained(cache / repository / "snapshots" / pretrained.revision)
    constants.HF_HUB_CACHE = os.environ["HF_HUB_CACHE"] = str(cache)
