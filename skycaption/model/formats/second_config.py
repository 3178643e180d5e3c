"""The config.json of formats 1 and 2."""

from pydantic import NonNegativeFloat, NonNegativeInt, PositiveInt

from skycaption.model.config import DecoderConfig, ModelConfig, RankingConfig


class SecondDecoder(DecoderConfig):
    """With `details_alone`, a detail can match a query by itself, and is left out of the mean over captions."""

    concepts: NonNegativeInt = 0
    details: NonNegativeInt = 0
    details_alone: bool = False


class SecondRanking(RankingConfig):
    """A sentence of more than `short_query_words` weighted words gets less of `text_wmd_weight`.

    An adapter's output is in logits, and the last two say how many the backbone's unit vector counts beside it.
    """

    text_wmd_weight: NonNegativeFloat = 0.0
    short_query_words: PositiveInt | None = None
    image_wmd_weight: NonNegativeFloat = 0.0
    adapters: bool = False
    text_backbone_logits: NonNegativeFloat = 40.0
    image_backbone_logits: NonNegativeFloat = 25.0


class SecondConfig(ModelConfig):
    decoder: SecondDecoder
    ranking: SecondRanking
