"""What to train: the two designs of model, and how each is changed for a user's own run."""

import hashlib
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

from skycaption.errors import InvalidInputError
from skycaption.model import ModelFolder
from skycaption.model.config import BackboneConfig, DecoderConfig, ModelConfig, Pretrained, RankingConfig
from skycaption.model.fitting import Schedule
from skycaption.model.pretrained import WEIGHTS
from skycaption.modes import Mode
from skycaption_lab.training.formats.upgrading import current_config

SIGLIP = BackboneConfig(
    architecture="siglip", source="google/siglip-base-patch16-224", revision="7fd15f0689c79d79e38b1c2e2e2370a7bf2761ed"
)
RESNET50 = BackboneConfig(
    architecture="resnet50", source="timm/resnet50.a1_in1k", revision="767268603ca0cb0bfe326fa87277f19c419566ef"
)
MINILM = Pretrained(
    source="sentence-transformers/all-MiniLM-L6-v2", revision="1110a243fdf4706b3f48f1d95db1a4f5529b4d41"
)

_FINE_TUNING_RATE = 0.3
# Weights from the end, where the learning rate is low, rank better than early ones with about the same loss.
_ADAPTERS = Schedule(epochs=7, learning_rate=3e-3, batch_size=256, weight_decay=0.1, min_steps=100, tolerance=0.03)


@dataclass(frozen=True, slots=True)
class Recipe:
    """A model's config, and all else that decides what training makes of the data."""

    config: ModelConfig
    decoder: Schedule
    adapters: Schedule = _ADAPTERS
    sentence_model: Pretrained = MINILM
    glove: Path | None = None
    start_from: ModelFolder | None = None
    seed: int = 0

    def configured(self, **changes: object) -> Self:
        return replace(self, config=self.config.model_copy(update=changes))

    def with_glove(self, path: Path) -> Self:
        if self.config.recipe != "paper" or self.start_from:
            raise InvalidInputError("GloVe vectors are for a new model of the paper's recipe. Add --recipe paper.")
        return replace(self, glove=path).configured(words="glove")

    def without_textures(self) -> Self:
        return self.configured(backbone=self.config.backbone.model_copy(update={"texture_layers": 0}))

    def with_backbone(self, folder: Path) -> Self:
        """Use a backbone of the same architecture from a local folder."""
        local = local_weights(folder)
        return self.configured(backbone=self.config.backbone.model_copy(update=local.model_dump()))


DEFAULT = Recipe(
    ModelConfig(
        name="default",
        recipe="default",
        backbone=SIGLIP.model_copy(update={"texture_layers": 3}),
        decoder=DecoderConfig(
            architecture="transformer",
            width=192,
            max_words=24,
            drafts=48,
            temperature=0.9,
            sentences=6,
            concepts=2,
            details=4,
            details_alone=True,
        ),
        words="distilled",
        traits=128,
        ranking=RankingConfig(
            default_mode=Mode.HYBRID,
            text_wmd_weight=0.14,
            short_query_words=3,
            image_wmd_weight=0.1,
            adapters=True,
            text_backbone_logits=25,
            image_backbone_logits=13,
        ),
    ),
    Schedule(epochs=6, learning_rate=3e-3, batch_size=64, weight_decay=0.1),
)
PAPER = Recipe(
    ModelConfig(
        name="paper",
        recipe="paper",
        backbone=RESNET50,
        decoder=DecoderConfig(architecture="merge-lstm", width=256, layers=1, max_words=24),
        words="fasttext",
        ranking=RankingConfig(default_mode=Mode.WMD, image_wmd_weight=0.05),
    ),
    Schedule(epochs=6, learning_rate=3e-3, batch_size=64, weight_decay=0.01),
)
RECIPES = {"default": DEFAULT, "paper": PAPER}


def continuing(model: ModelFolder) -> Recipe:
    """The recipe that trains a model further, gently enough that it keeps most of what it knows."""
    recipe = RECIPES[model.config.recipe]
    decoder, adapters = (
        replace(schedule, learning_rate=schedule.learning_rate * _FINE_TUNING_RATE)
        for schedule in (recipe.decoder, recipe.adapters)
    )
    return replace(recipe, config=current_config(model), decoder=decoder, adapters=adapters, start_from=model)


def local_weights(folder: Path) -> Pretrained:
    if not (folder / WEIGHTS).is_file():
        raise InvalidInputError(f"{folder} has no {WEIGHTS}. Name a folder with a backbone in the Hugging Face layout.")
    with (folder / WEIGHTS).open("rb") as file:
        return Pretrained(source=str(folder.resolve()), revision=hashlib.file_digest(file, "sha256").hexdigest())
