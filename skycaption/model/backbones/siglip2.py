"""SigLIP 2 at a fixed resolution (Tschannen et al. 2025): SigLIP's networks, with a tokeniser of many languages."""

from skycaption.model.backbones.siglip import SiglipImages, SiglipTexts
from skycaption.model.config import BackboneConfig


def image_tower(config: BackboneConfig) -> SiglipImages:
    return SiglipImages(config, rounded=True)


def text_tower(config: BackboneConfig) -> SiglipTexts:
    return SiglipTexts(config, "tokenizer.model", padding=0, bfloat16=True)
