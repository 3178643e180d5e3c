"""What a model folder's config.json holds.

Archives keep their model for good, so a field added later needs a default that gives the earlier behaviour.
"""

from typing import Literal, Self, TypeAlias

from pydantic import BaseModel, ConfigDict, NonNegativeFloat, NonNegativeInt, PositiveInt, model_validator

from skycaption.modes import Mode

FORMAT = 2

WordsKind: TypeAlias = Literal["distilled", "fasttext", "glove"]


class _Section(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")


class Pretrained(_Section):
    """Frozen weights: a Hugging Face repository and its commit, or an absolute folder and its weights' hash."""

    source: str
    revision: str


class BackboneConfig(Pretrained):
    """The network that turns pictures, and for SigLIP also sentences, into vectors.

    A picture's texture is read at `texture_layers` of SigLIP's layers, evenly spaced up to the last.
    """

    architecture: Literal["siglip", "resnet50"]
    preprocessing: Literal[1] = 1
    texture_layers: NonNegativeInt = 0

    @property
    def reads_text(self) -> bool:
        return self.architecture == "siglip"


class DecoderConfig(_Section):
    """The network that writes captions, and how many of them describe a picture.

    With `details_alone`, a detail can match a query by itself, and is left out of the mean over captions.
    """

    architecture: Literal["transformer", "merge-lstm"]
    width: PositiveInt = 256
    layers: PositiveInt = 2
    max_words: PositiveInt = 22
    drafts: PositiveInt = 1
    temperature: NonNegativeFloat = 0.8
    sentences: PositiveInt = 1
    concepts: NonNegativeInt = 0
    details: NonNegativeInt = 0
    details_alone: bool = False

    @model_validator(mode="after")
    def _enough_drafts(self) -> Self:
        if self.sentences > self.drafts:
            raise ValueError("there must be at least as many drafts as sentences")
        return self


class RankingConfig(_Section):
    """The weights of `hybrid` ranking, for text and image queries apart.

    A sentence of more than `short_query_words` weighted words gets less of `text_wmd_weight`. An adapter's output is
    in logits, and the last two say how many logits the backbone's own unit vector counts beside it.
    """

    default_mode: Mode
    text_wmd_weight: NonNegativeFloat = 0.0
    short_query_words: PositiveInt | None = None
    image_wmd_weight: NonNegativeFloat = 0.0
    adapters: bool = False
    text_backbone_logits: NonNegativeFloat = 40.0
    image_backbone_logits: NonNegativeFloat = 25.0

    def wmd_weight_for(self, words: int) -> float:
        """A long sentence gives the adapter enough to go on, and generated captions then add mostly their errors."""
        return self.text_wmd_weight * min(1.0, (self.short_query_words or words) / words) ** 3


class ModelConfig(_Section):
    """The whole of config.json. `traits` is how many learned numbers follow the backbone's vector of an item."""

    format: int = FORMAT
    name: str
    recipe: Literal["default", "paper"]
    tokeniser: Literal[1] = 1
    backbone: BackboneConfig
    decoder: DecoderConfig
    words: WordsKind
    traits: NonNegativeInt = 0
    ranking: RankingConfig
