"""From what the backbone sees to descriptions."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import torch

from captioner_svc.captions.confidence import Confidence
from captioner_svc.captions.sentences import Drafts, SentenceWriter
from captioner_svc.captions.summaries import Claims, summarise
from captioner_svc.captions.tags import Tagger, Tags
from captioner_svc.embedding.textures import TextureReducer
from captioner_svc.embedding.traits import Traits
from skycaption.model import Part
from skycaption.model.config import CaptionsConfig, ModelConfig
from skycaption.model.ground import Ground
from skycaption.model.linalg import Matrix
from skycaption.model.training_data import Embeddings
from skycaption.text.opposites import COUNT_WORDS
from skycaption.values import Description, GeneratedCaption


class CaptionWriter:
    """Says what a picture's cells show, with the decoder's best sentence that they bear out.

    Without cells, the decoder's sentences are all that it has to say.
    """

    def __init__(self, config: ModelConfig, part: Part, device: torch.device | None = None) -> None:
        self._config = config
        self._reducer = TextureReducer(part)
        self._sentences = SentenceWriter(config.decoder, part, device)
        self._confidence = Confidence.stored_in(part)
        ground = Ground.of(config.ground, part)
        self._traits = Traits(part, ground) if config.traits else None
        self._tagger = Tagger(ground, part) if ground else None
        self._claims = Claims([*ground.phrases, *part.lists["cover"]] if ground else ())

    def describe(self, embeddings: Embeddings) -> list[Description]:
        vectors, inputs = embeddings.vectors, self._reducer.inputs(embeddings)
        traits = self._traits.of(inputs, vectors) if self._traits else vectors[:, :0]
        descriptions = []
        for row, captions in enumerate(self._captions(embeddings, inputs)):
            cells = embeddings.cells[row] if embeddings.cells else None
            descriptions.append(Description(tuple(captions), vectors[row], traits[row], cells))
        return descriptions

    def sentences(self, embeddings: Embeddings) -> list[GeneratedCaption]:
        """The decoder's best sentence for each picture, whatever the cells say."""
        return [best for _, best in self._drafted(embeddings.vectors, self._reducer.inputs(embeddings))]

    def _captions(self, embeddings: Embeddings, inputs: Matrix) -> Iterator[list[GeneratedCaption]]:
        vectors = embeddings.vectors
        if not (self._tagger and self._config.ground and embeddings.cells):
            for drafts, best in self._drafted(vectors, inputs):
                yield with_samples(best, drafts.texts(self._config.decoder.sentences)[1:])
            return
        config = self._config.ground.captions
        # No sentence is surer than its picture is familiar, so the decoder is spared those that would be dropped.
        familiar = self._confidence.familiar(vectors).round(3) if self._confidence else np.full(len(vectors), np.inf)
        rows = np.flatnonzero(familiar >= config.sure).tolist()
        drafted = dict(zip(rows, self._drafted(vectors[rows], inputs[rows]), strict=True)) if rows else {}
        for row, cells in enumerate(embeddings.cells):
            seen = self._tagger.look(vectors[row], cells)
            yield self._from_cells(seen, *drafted[row], config) if row in drafted else summarise(seen, config)

    def _drafted(self, vectors: Matrix, inputs: Matrix) -> list[tuple[Drafts, GeneratedCaption]]:
        drafts = self._sentences.draft(inputs)
        chances: list[float | None] = [None] * len(drafts)
        if self._confidence:
            right = self._confidence.right_if_familiar(np.array([each.agreement for each in drafts]))
            chances = (self._confidence.familiar(vectors) * right).round(3).tolist()
        return [
            (each, GeneratedCaption(" ".join(each.best), chance)) for each, chance in zip(drafts, chances, strict=True)
        ]

    def _from_cells(
        self, seen: Tags, drafts: Drafts, best: GeneratedCaption, config: CaptionsConfig
    ) -> list[GeneratedCaption]:
        captions = summarise(seen, config)
        if best.confidence is not None and best.confidence < config.sure:
            return captions
        for draft in (drafts.drawn[each] for each in drafts.order):
            # Cells cannot bear out a number, and a decoder's own counts are no better than chance on other imagery.
            is_plain = COUNT_WORDS.isdisjoint(draft) and (config.loose_sentences or not self._claims.is_loose(draft))
            if self._claims.borne_out(draft, seen.possible) and (config.trusted or is_plain):
                sentence = replace(best, text=" ".join(draft), weight=config.sentence_weight)
                return [sentence, *captions] if config.trusted else [*captions, sentence]
        return captions


def with_samples(best: GeneratedCaption, others: list[str]) -> list[GeneratedCaption]:
    """Each text once, weighed by how often it was written."""
    texts = [best.text, *others]
    first, *rest = (GeneratedCaption(text, weight=float(texts.count(text))) for text in dict.fromkeys(texts))
    return [replace(best, weight=first.weight), *rest]
