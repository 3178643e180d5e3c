"""Training a whole model: the captioner's part, the encoder's part and the model card."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np

from captioner_svc.training import CaptionerTraining
from encoder_svc.words.lexicon import Lexicon, WordTable
from encoder_svc.words.training import distilled_table, extended_table, fasttext_table, glove_table, map_into
from skycaption.model import ModelFolder, Part
from skycaption.model.ground import Ground
from skycaption.model.linalg import Matrix
from skycaption.model.progress import Stages
from skycaption.model.training_data import CaptionedImages, Embeddings
from skycaption.text.tokeniser import tokenise
from skycaption_lab.data.collection import Sample
from skycaption_lab.data.features import Features
from skycaption_lab.data.splits import Split
from skycaption_lab.training.adapters import AdapterTraining
from skycaption_lab.training.formats.upgrading import current_parts
from skycaption_lab.training.recipes import Recipe

_CONCEPTS = 2
_BLURRED_PICTURES = 128
_BLURRED_SIDES = (72, 104, 144)


@dataclass(frozen=True, slots=True)
class Trained:
    """A saved model, and its decoder's validation loss in nats a word."""

    folder: ModelFolder
    validation_loss: float


def examples_of(samples: Sequence[Sample], embeddings: Embeddings, rows: Sequence[int]) -> CaptionedImages:
    """A sentence repeated for one picture counts once: half of RSICD's pictures repeat one sentence five times."""
    return CaptionedImages(embeddings[list(rows)], [tuple(dict.fromkeys(samples[row].sentences)) for row in rows])


@dataclass(frozen=True, slots=True)
class Trainer:
    recipe: Recipe
    features: Features
    stages: Stages

    def train(
        self, samples: Sequence[Sample], embeddings: Embeddings, split: Split, out: Path, sources: Sequence[str]
    ) -> Trained:
        """`embeddings` are those of the samples, and `sources` name the data in the model card."""
        recipe, config = self.recipe, self.recipe.config
        train, val = (examples_of(samples, embeddings, rows) for rows in (split.train, split.val))
        # Read first, so that a bad file is refused before the long work.
        glove = glove_table(recipe.glove, train) if recipe.glove else None
        earlier_captioner, earlier_encoder = current_parts(recipe.start_from) if recipe.start_from else (None, None)
        known = recipe.known_ground()
        ground = Ground.of(config.ground, known)
        training = CaptionerTraining(config.decoder, recipe.decoder, earlier_captioner, recipe.seed)
        captioner, loss = training.run(train, val, self._blurring(samples, embeddings, split.train), self.stages)
        report = self.stages("Making word vectors")
        report(0, 1, "")
        words = glove or self._words(train, ground, earlier_encoder)
        report(1, 1, f"{len(words.words):,} words")
        captioner |= known.only("ground") | known.only("cover")
        encoder = words.part() | known.only("ground") | known.only("languages")
        if config.traits:
            adapters = AdapterTraining(recipe, self.stages, earlier_captioner, earlier_encoder)
            captioner, encoder = adapters.run(train, val, captioner, encoder)
        card = _model_card(recipe, train, val, sources, loss)
        return Trained(ModelFolder.write(out, config, {"captioner": captioner, "encoder": encoder}, card), loss)

    def _blurring(self, samples: Sequence[Sample], embeddings: Embeddings, rows: Sequence[int]) -> Matrix:
        """How some pictures' textures change when they are shrunk. A model that is trained further knows already."""
        backbone = self.recipe.config.backbone
        if self.recipe.start_from or not backbone.texture_layers:
            return embeddings.textures[:0]
        picked = np.random.default_rng(self.recipe.seed).permutation(rows)[:_BLURRED_PICTURES]
        changes = [
            self.features.pictures(backbone, [samples[row] for row in some], side=side).textures
            - embeddings.textures[some]
            for some, side in zip(np.array_split(picked, len(_BLURRED_SIDES)), _BLURRED_SIDES, strict=True)
            if len(some)
        ]
        return np.concatenate(changes)

    def _words(self, train: CaptionedImages, ground: Ground | None, earlier: Part | None) -> WordTable:
        kind, source = self.recipe.config.words, self.recipe.sentence_model
        embed = partial(self.features.words, source)
        if earlier:
            lexicon = Lexicon(kind, self.recipe.config.lexicon, earlier)
            table = lexicon.table()
            if kind == "distilled":
                return extended_table(table, train, lambda words: map_into(table, words, embed))
            return extended_table(table, train, lambda words: np.stack([lexicon.vector(word) for word in words]))
        if kind == "fasttext":
            return fasttext_table(train, self.recipe.seed)
        words = self.features.common_words(source)
        concepts: list[list[str]] = [[] for _ in train.captions]
        if ground:
            words = [*words, *tokenise(" ".join(ground.phrases))]
            likeliest = np.argsort(-train.vectors @ ground.glossary.T, axis=1)[:, :_CONCEPTS]
            concepts = [[ground.phrases[row] for row in rows] for rows in likeliest]
        return distilled_table(train, concepts, words, embed, self.recipe.seed)


def _model_card(
    recipe: Recipe, train: CaptionedImages, val: CaptionedImages, sources: Sequence[str], loss: float
) -> str:
    config, parent = recipe.config, recipe.start_from
    facts = {
        "Recipe": config.recipe,
        "Started from": f"{parent.name} ({parent.fingerprint})" if parent else "nothing",
        "Backbone, frozen": f"{config.backbone.source} at {config.backbone.revision}",
        "Layers read for texture": config.backbone.texture_layers,
        "Word vectors": config.words,
        "Data": ", ".join(sources),
        "Training images": f"{len(train.vectors):,}, with {len(train.pairs()[1]):,} captions",
        "Validation images": f"{len(val.vectors):,}",
        "Decoder's validation loss": f"{loss:.3f} nats a word",
        "Seed": recipe.seed,
    }
    rows = "".join(f"| {name} | {value} |\n" for name, value in facts.items())
    return f"# {config.name}\n\nA skycaption model. The terms of its data may apply to it.\n\n| | |\n|---|---|\n{rows}"
