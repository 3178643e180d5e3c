"""What to train: the two designs of model, and how each is changed for a user's own run."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

from skycaption.errors import InvalidInputError
from skycaption.model import DEFAULT_MODEL, ModelFolder, Part
from skycaption.model.config import (
    BackboneConfig,
    CaptionsConfig,
    DecoderConfig,
    GroundConfig,
    LexiconConfig,
    ModelConfig,
    Pretrained,
    RankingConfig,
    TranslationConfig,
    Weights,
)
from skycaption.model.fitting import Schedule
from skycaption.model.formats.second_config import SecondConfig
from skycaption.model.pretrained import WEIGHTS, weights_hash
from skycaption.modes import Mode
from skycaption_lab.training.formats.upgrading import current_config

SIGLIP2 = BackboneConfig(
    architecture="siglip2",
    source="google/siglip2-base-patch16-224",
    revision="75de2d55ec2d0b4efc50b3e9ad70dba96a7b2fa2",
)
_SIGLIP2_WEIGHTS = "612923381c76ec5a9bed335d1c48827e3f2e506ac31b044b63b2031fadee6a0b"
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
    """A model's config, and all else that decides what training makes of the data.

    Captions cannot teach what a model knows of real ground. That is `ground`, or else the starting or default model's.
    """

    config: ModelConfig
    decoder: Schedule
    adapters: Schedule = _ADAPTERS
    sentence_model: Pretrained = MINILM
    glove: Path | None = None
    start_from: ModelFolder | None = None
    ground: Part | None = None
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
        """Use a backbone from a local folder. What is known of the ground holds only for the default one's weights."""
        local = local_weights(folder)
        changes = local.model_dump()
        if self.config.backbone.architecture == "siglip2" and (folder / "spiece.model").is_file():
            changes["architecture"] = "siglip"
        recipe = self.configured(backbone=self.config.backbone.model_copy(update=changes))
        if self.config.ground and local.revision != _SIGLIP2_WEIGHTS:
            return replace(recipe, config=_without_ground(recipe.config))
        return recipe

    def known_ground(self) -> Part:
        if self.ground or not self.config.ground:
            return self.ground or Part()
        model = self.start_from or ModelFolder.open(DEFAULT_MODEL)
        captioner = model.part("captioner")
        return captioner.only("ground") | captioner.only("cover") | model.part("encoder").only("languages")


def _without_ground(config: ModelConfig) -> ModelConfig:
    """With no cells to say what is there, several sentences must, and a score is no longer log-odds."""
    decoder = config.decoder.model_copy(update={"sentences": min(6, config.decoder.drafts)})
    ranking = config.ranking.model_copy(update={"sentence": Weights(tile=40, traits=15, words=3)})
    return config.model_copy(update={"ground": None, "decoder": decoder, "ranking": ranking})


# scripts/fit_weights.py fits its ranking.
_SHIPPED = ModelConfig.model_validate_json((DEFAULT_MODEL / "config.json").read_bytes())
GROUND = GroundConfig(
    prompt="aerial photo: {}",
    logit_scale=100,
    blur=0.7,
    key_cells=12,
    spot_odds=2.3,
    spot_slope=1.05,
    translation=TranslationConfig(),
    captions=CaptionsConfig(naming=Weights(tile=93, cell=0.8, ordinary=3.9, bias=2.8), loose_sentences=False),
)
DEFAULT = Recipe(
    ModelConfig(
        name="default",
        recipe="default",
        backbone=SIGLIP2.model_copy(update={"texture_layers": 3}),
        decoder=DecoderConfig(architecture="transformer", width=192, max_words=24, drafts=12, temperature=0.9),
        words="distilled",
        lexicon=LexiconConfig(spell_numbers=True),
        traits=128,
        ranking=_SHIPPED.ranking,
        ground=GROUND,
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
        ranking=RankingConfig(default_mode=Mode.WMD, picture=Weights(words=0.05)),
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
    config = model.config
    if isinstance(config, SecondConfig):
        config = current_config(model, _without_ground(recipe.config) if recipe.config.ground else recipe.config)
    elif config.ground:
        config = with_trust(config, trusted=True)
    return replace(recipe, config=config, decoder=decoder, adapters=adapters, start_from=model)


def with_trust(config: ModelConfig, *, trusted: bool) -> ModelConfig:
    """A decoder is trusted on imagery like its own training pictures, which the default model's users do not have."""
    if not config.ground:
        return config
    captions = config.ground.captions.model_copy(update={"trusted": trusted})
    return config.model_copy(update={"ground": config.ground.model_copy(update={"captions": captions})})


def local_weights(folder: Path) -> Pretrained:
    if not (folder / WEIGHTS).is_file():
        raise InvalidInputError(f"{folder} has no {WEIGHTS}. Name a folder with a backbone in the Hugging Face layout.")
    return Pretrained(source=str(folder.resolve()), revision=weights_hash(folder))
