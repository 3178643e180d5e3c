"""SigLIP 2 at a fixed resolution (Tschannen et al. 2025): SigLIP's networks, with a tokeniser of many languages."""

from skycaption.model.backbones import ImageTower
from skycaption.model.config import BackboneConfig
from skycaption.model.siglip_texts import SiglipTexts


def image_tower(config: BackboneConfig) -> ImageTower:
    # Imported here, as a search by sentence needs no torch.
    from skycaption.model.siglip_images import SiglipImages

    return SiglipImages(config, rounded=True)


def text_tower(config: BackboneConfig) -> SiglipTexts:
    return SiglipTexts(config, "tokenizer.model", padding=0)
