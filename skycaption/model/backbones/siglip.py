"""SigLIP (Zhai et al. 2023)."""

from skycaption.model.backbones import ImageTower
from skycaption.model.config import BackboneConfig
from skycaption.model.siglip_texts import SiglipTexts


def image_tower(config: BackboneConfig) -> ImageTower:
    # Imported here, as a search by sentence needs no torch.
    from skycaption.model.siglip_images import SiglipImages

    return SiglipImages(config, rounded=False)


def text_tower(config: BackboneConfig) -> SiglipTexts:
    return SiglipTexts(config, "spiece.model", padding=None)
