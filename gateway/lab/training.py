"""Training a whole model: the captioner's part, the encoder's part and the model card."""

import zlib
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np

from captioner_svc.concepts import Concepts
from captioner_svc.training import CaptionerTraining
from encoder_svc.adapter_training import AdapterTraining, learn_paraphrases
from encoder_svc.adapters import TextAdapter
from encoder_svc.lexicon import Lexicon, WordTable
from encoder_svc.word_training import distilled_table, extended_table, fasttext_table, glove_table, map_into
from gateway.lab.collection import Sample
from gateway.lab.features import Features
from gateway.lab.recipes import Recipe
from skycaption.model import ModelFolder, Part
from skycaption.model.examples import Examples, Matrix, Stages
from skycaption.text import tokenise

_PARAPHRASE_CAPTIONS = 300
_PARAPHRASE_DETAILS = 500


@dataclass(frozen=True, slots=True)
class Trained:
    """A saved model, and its decoder's validation loss in nats a word."""

    folder: ModelFolder
    validation_loss: float


def examples_of(samples: Sequence[Sample], vectors: Matrix, rows: Sequence[int]) -> Examples:
    """A sentence repeated for one picture counts once: half of RSICD's pictures repeat one sentence five times."""
    return Examples(vectors[list(rows)], [tuple(dict.fromkeys(samples[row].sentences)) for row in rows])


@dataclass(frozen=True, slots=True)
class Trainer:
    recipe: Recipe
    features: Features
    stages: Stages

    def train(self, train: Examples, val: Examples, out: Path, sources: Sequence[str]) -> Trained:
        """`sources` name the data in the model card."""
        recipe, config = self.recipe, self.recipe.config
        # Read first, so that a bad file is refused before the long work.
        glove = glove_table(recipe.glove, train) if recipe.glove else None
        earlier = recipe.start_from.part("captioner") if recipe.start_from else None
        embed_texts = partial(self.features.texts, config.backbone)
        captioner, loss = CaptionerTraining(config.decoder, recipe.decoder, embed_texts, earlier, recipe.seed).run(
            train, val, self.stages
        )
        encoder = glove.part() if glove else self.encoder(train, val, captioner)
        card = _model_card(recipe, train, val, sources, loss)
        return Trained(ModelFolder.write(out, config, {"captioner": captioner, "encoder": encoder}, card), loss)

    def encoder(self, train: Examples, val: Examples, captioner: Part) -> Part:
        recipe = self.recipe
        earlier = recipe.start_from.part("encoder") if recipe.start_from else None
        report = self.stages("Making word vectors")
        report(0, 1, "")
        table = self._words(train, captioner, earlier)
        report(1, 1, f"{len(table.words):,} words")
        part = table.part()
        if recipe.config.ranking.adapters:
            adapters = AdapterTraining(train, val, recipe.adapters, earlier, recipe.seed)
            text_centre = captioner.arrays["concepts.vectors"].mean(0, dtype=np.float32)
            lexicon = Lexicon(recipe.config.words, part)
            part |= adapters.text(lexicon, text_centre, self.stages("Training the text adapter"))
            part |= self._paraphrases(TextAdapter(part, lexicon, 0.0), train, captioner)
            part |= adapters.image(self.stages("Training the image adapter"))
        return part

    def _paraphrases(self, adapter: TextAdapter, train: Examples, captioner: Part) -> Part:
        # Each sentence costs a run of the text model, so only a sample is used. Ordered by hash, two data sets that
        # overlap pick mostly the same sample, and share its cached vectors.
        distinct = {" ".join(sentence) for sentence in train.pairs()[1]}
        captions = sorted(distinct, key=lambda text: (zlib.crc32(text.encode()), text))[:_PARAPHRASE_CAPTIONS]
        texts = [*captions, *captioner.lists.get("details", [])[:_PARAPHRASE_DETAILS]]
        concepts = captioner.arrays["concepts.vectors"].astype(np.float32)
        vectors = np.concatenate([self.features.texts(self.recipe.config.backbone, texts), concepts])
        sentences = [tuple(tokenise(text)) for text in (*texts, *captioner.lists["concepts"])]
        return learn_paraphrases(adapter, sentences, vectors)

    def _words(self, train: Examples, captioner: Part, earlier: Part | None) -> WordTable:
        kind, source = self.recipe.config.words, self.recipe.sentence_model
        embed = partial(self.features.words, source)
        if earlier:
            lexicon = Lexicon(kind, earlier)
            table = lexicon.table()
            if kind == "distilled":
                return extended_table(table, train, lambda words: map_into(table, words, embed))
            return extended_table(table, train, lambda words: np.stack([lexicon.vector(word) for word in words]))
        if kind == "fasttext":
            return fasttext_table(train, self.recipe.seed)
        words = [*self.features.common_words(source), *tokenise(" ".join(captioner.lists["concepts"]))]
        concepts = Concepts(captioner).likeliest(train.vectors, self.recipe.config.decoder.concepts)
        return distilled_table(train, concepts, words, embed, self.recipe.seed)


def _model_card(recipe: Recipe, train: Examples, val: Examples, sources: Sequence[str], loss: float) -> str:
    config, parent = recipe.config, recipe.start_from
    facts = {
        "Recipe": config.recipe,
        "Started from": f"{parent.name} ({parent.fingerprint})" if parent else "nothing",
        "Backbone, frozen": f"{config.backbone.source} at {config.backbone.revision}",
        "Word vectors": config.words,
        "Data": ", ".join(sources),
        "Training images": f"{len(train.vectors):,}, with {len(train.pairs()[1]):,} captions",
        "Validation images": f"{len(val.vectors):,}",
        "Decoder's validation loss": f"{loss:.3f} nats a word",
        "Seed": recipe.seed,
    }
    rows = "".join(f"| {name} | {value} |\n" for name, value in facts.items())
    return f"# {config.name}\n\nA skycaption model. The terms of its data may apply to it.\n\n| | |\n|---|---|\n{rows}"
