"""What a model folder's config.json holds.

Every constant that changes a score is here or in the model's arrays, and so in its fingerprint.
Archives keep their model for good, so a field added later needs a default that gives the earlier behaviour.
"""

import pkgutil
from pathlib import Path
from typing import Annotated, Literal, Self, TypeAlias

from pydantic import (
    BaseModel,
    ConfigDict,
    Field,
    NonNegativeFloat,
    NonNegativeInt,
    PositiveFloat,
    PositiveInt,
    field_validator,
    model_validator,
)

from skycaption.modes import Mode

ARCHITECTURES = tuple(module.name for module in pkgutil.iter_modules([str(Path(__file__).with_name("backbones"))]))
FORMAT = 3

WordsKind: TypeAlias = Literal["distilled", "fasttext", "glove"]


class _Section(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")


class Pretrained(_Section):
    """Frozen weights: a Hugging Face repository and its commit, or an absolute folder and its weights' hash."""

    source: str
    revision: str


class BackboneConfig(Pretrained):
    """The network that turns pictures, and for most also sentences, into vectors.

    A picture's texture is read at `texture_layers` of its layers, evenly spaced up to the last.
    """

    architecture: str
    preprocessing: Literal[1] = 1
    texture_layers: NonNegativeInt = 0

    @field_validator("architecture")
    @classmethod
    def _known(cls, name: str) -> str:
        if name not in ARCHITECTURES:
            raise ValueError(f"this release has the backbones {', '.join(ARCHITECTURES)}")
        return name

    @property
    def reads_text(self) -> bool:
        return self.architecture != "resnet50"


class DecoderConfig(_Section):
    """The network that writes sentences, how many it drafts, and how many of them describe a picture."""

    architecture: Literal["transformer", "merge-lstm"]
    width: PositiveInt = 256
    layers: PositiveInt = 2
    max_words: PositiveInt = 22
    drafts: PositiveInt = 1
    temperature: NonNegativeFloat = 0.8
    sentences: PositiveInt = 1

    @model_validator(mode="after")
    def _enough_drafts(self) -> Self:
        if self.sentences > self.drafts:
            raise ValueError("there must be at least as many drafts as sentences")
        return self


class LexiconConfig(_Section):
    """A distilled word weighs `-log((share of pictures that it was said of + rarity_floor) / rarity_ceiling)`.

    An unknown word of a length within `typo_lengths` may be a typo. Failing that, its pieces give `pieces_share` of its
    vector. With `spell_numbers`, "2" is read as "two".
    """

    rarity_floor: PositiveFloat = 0.0023
    rarity_ceiling: PositiveFloat = 1.2
    typo_lengths: tuple[PositiveInt, PositiveInt] = (4, 24)
    pieces_share: NonNegativeFloat = 0.3
    spell_numbers: bool = False


class Weights(_Section):
    """What each kind of evidence adds to a score. docs/contributors/design.md has the formula."""

    tile: NonNegativeFloat = 1.0
    cell: NonNegativeFloat = 0.0
    traits: NonNegativeFloat = 0.0
    words: NonNegativeFloat = 0.0
    ordinary: float = 0.0
    strange: float = 0.0
    bias: float = 0.0


class LengthConfig(_Section):
    """A sentence of n weighted words is `1 - short_words / n` long, or not at all if that is negative.

    By that much its cells count less, its traits `traits` times more, and its score gains `bias`.
    """

    short_words: PositiveInt = 3
    traits: NonNegativeFloat = 0.0
    bias: float = 0.0


class AdapterConfig(_Section):
    """A word is half known if said of `half_known_share` of the training pictures, or of `half_known_most` of them.

    What is not known is `borrowed` from the clusters of training pictures that the sentence fits, by their look, less
    `centring` times the mean sentence, and by its words.
    """

    half_known_share: PositiveFloat = 0.004
    half_known_most: PositiveInt = 20
    borrowed: NonNegativeFloat = 0.8
    cluster_look: NonNegativeFloat = 160.0
    cluster_words: NonNegativeFloat = 7.5
    centring: NonNegativeFloat = 0.5


class DryLandConfig(_Section):
    """A sentence that is `alike` a name for one of these kinds of cover also needs a key cell of dry land.

    Its log-odds are `slope` times the cover probe's, of the kind that it is most like against water, plus `bias`.
    """

    kinds: tuple[str, ...] = ("trees", "grass", "fields")
    alike: float = 0.55
    slope: PositiveFloat = 1.0
    bias: float = 0.0


class LeewayConfig(_Section):
    """How far under even odds a search's first hit may be, in log-odds, before it is said that nothing matches.

    A sentence has `ground` times its `Ground.groundness` more, up to `most`.
    """

    sentence: float = 0.0
    ground: float = 0.0
    picture: float = 0.0
    most: NonNegativeFloat = 3.0


class RankingConfig(_Section):
    """How `hybrid` scores, for a sentence and for an example picture apart.

    A supplied caption counts `supplied` times as much as generated ones, as far as its WMD is under `unrelated`.
    What is to be avoided counts `avoid` times as much as what is wanted. In `visual` mode, cosines with a picture
    spread more widely than those with a sentence, and count `picture_against_text` times as much. Beside a sentence,
    examples count `beside_words`: at full weight, a first one makes the ranking worse.
    """

    default_mode: Mode
    sentence: Weights = Weights()
    picture: Weights = Weights()
    length: LengthConfig = LengthConfig()
    adapter: AdapterConfig = AdapterConfig()
    supplied: Annotated[float, Field(ge=1)] = 1.0
    unrelated: NonNegativeFloat = 0.0
    avoid: NonNegativeFloat = 0.5
    picture_against_text: NonNegativeFloat = 0.3
    beside_words: NonNegativeFloat = 0.5
    dry_land: DryLandConfig | None = None
    leeway: LeewayConfig = LeewayConfig()


class TranslationConfig(_Section):
    """A foreign query gains `pull` times the vector of the glossary's phrases that it is `close` to."""

    pull: NonNegativeFloat = 3.0
    sharpness: PositiveFloat = 40.0
    close: float = 0.35


class CaptionsConfig(_Section):
    """What a caption says. `naming` gives the log-odds that a phrase of the glossary is in a tile.

    Up to `things` that are `likely` are named, each with the cells within `extent` of its best, and so are the `sure`
    kinds that cover `least_cover` of the tile. A picture whose mean cosine with the glossary is under `overhead` is
    probably not of the ground. The decoder's sentence is kept if it is `sure`, and all that it names is `possible`. A
    word that is `same_cover` like a kind's name is possible only if that kind is named too. A `trusted` sentence,
    trained on the user's own imagery, comes first and may count things. Beside the cover's weight of one, a thing has
    `thing_weight` and the sentence `sentence_weight`.

    A kind is as sure as the `clearest` quantile of its cells. Unless it is trusted, a sentence that counts by naming a
    thing twice, or that breaks off, is kept only with `loose_sentences`.
    """

    naming: Weights
    things: PositiveInt = 3
    likely: float = 0.8
    extent: PositiveFloat = 2.0
    least_cover: float = 0.15
    possible: float = 0.5
    same_cover: float = 0.55
    sure: float = 0.5
    overhead: float = 0.022
    overhead_sharpness: NonNegativeFloat = 200.0
    trusted: bool = True
    thing_weight: PositiveFloat = 0.7
    sentence_weight: PositiveFloat = 0.5
    clearest: Annotated[float, Field(ge=0, le=1)] = 0.9
    loose_sentences: bool = True


class FindingConfig(_Section):
    """How areas, changes and a first look at objects are read from the stored cells. docs/finding.md has each step.

    Tiles that score `least_tile_score` are read. An ordinary word is a query's rival unless they are `alike`. An
    object's log-odds are `cell * strength + tile * its tile's score + bias`. A point of an area has
    `area_cell * strength + area_bias`, or else the cover probe's, plus `area_tile` times its tile's score.

    A finder's weights start at `words_share` of its words', and are held there by `pull`. Its strength is `taught_peak`
    at a usual mark and `taught_ground` on usual ground. A mark that was held out usually rises `usual_held_out` as far
    as the others, and other ground deviates by at most `taught_noise`.
    For areas, tiles are read from `least_helped_score`, and by a finder if a key cell has `least_key_strength`.
    """

    least_tile_score: float = -3.0
    alike: float = 0.45
    cell: PositiveFloat = 0.76
    tile: NonNegativeFloat = 0.7
    bias: float = -1.2
    area_cell: PositiveFloat = 0.8
    area_tile: NonNegativeFloat = 0.2
    area_bias: float = 2.4
    pull: PositiveFloat = 20.0
    words_share: NonNegativeFloat = 0.1
    usual_held_out: PositiveFloat = 0.8
    taught_peak: float = 4.5
    taught_ground: float = -7.0
    taught_noise: PositiveFloat = 1.8
    taught_bias: float = -0.8
    least_helped_score: float = -4.5
    least_key_strength: float = -3.0


class GroundConfig(_Section):
    """How cells are kept and read. docs/contributors/design.md explains each step."""

    prompt: str
    logit_scale: PositiveFloat
    blur: PositiveFloat
    key_cells: PositiveInt
    spot_odds: float
    spot_slope: NonNegativeFloat
    translation: TranslationConfig
    captions: CaptionsConfig
    finding: FindingConfig = FindingConfig()


class ModelConfig(_Section):
    """The whole of config.json. `traits` is how many learned numbers follow the backbone's vector of an item.

    Only a model with a `ground` has cells, and gives the chance of a match.
    """

    format: int = FORMAT
    name: str
    recipe: Literal["default", "paper"]
    tokeniser: Literal[1] = 1
    backbone: BackboneConfig
    decoder: DecoderConfig
    words: WordsKind
    lexicon: LexiconConfig = LexiconConfig()
    traits: NonNegativeInt = 0
    ranking: RankingConfig
    ground: GroundConfig | None = None
