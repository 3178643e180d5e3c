"""Model folders: the trained parts that the captioner and the encoder load, and the backbone that they name."""

from skycaption.model.folder import DEFAULT_MODEL, ModelFolder, Part

__all__ = ["DEFAULT_MODEL", "ModelFolder", "Part"]
