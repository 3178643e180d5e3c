"""From what the backbone sees to descriptions."""

from dataclasses import replace
from math import isnan
from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from captioner_svc.captions.claims import Claims
from captioner_svc.captions.confidence import Confidence
from captioner_svc.captions.decoders import BOUNDARY
from captioner_svc.captions.sentences import Drafts, SentenceWriter
from captioner_svc.captions.summaries import summarise
from captioner_svc.captions.tags import Tagger, TagTable
from captioner_svc.embedding.batches import Batch, cells_of
from captioner_svc.embedding.textures import TextureReducer
from captioner_svc.embedding.traits import Traits
from skycaption.model import Part
from skycaption.model.config import CaptionsConfig, ModelConfig
from skycaption.model.ground import Ground
from skycaption.model.linalg import Matrix
from skycaption.model.training_data import Embeddings
from skycaption.values import Description, GeneratedCaption


class Verdicts(NamedTuple):
    """All that arithmetic decides about a batch of pictures with cells, with a row for each. Only words are left."""

    vectors: Matrix
    traits: Matrix
    codes: NDArray[np.int8]
    keys: NDArray[np.int64]
    tags: TagTable
    tokens: NDArray[np.int64]
    """Of the best sentence that the cells bear out. They are all BOUNDARY if there is none."""
    confidences: NDArray[np.float64]
    """That sentence's, or NaN if the model cannot tell."""


class CaptionWriter:
    """Says what a picture's cells show, with the decoder's best sentence that they bear out.

    Without cells, the decoder's sentences are all that it has to say.
    """

    def __init__(self, config: ModelConfig, part: Part, device: torch.device | None = None) -> None:
        self._config = config
        # Apple's MPS has no float64, so there only the decoder leaves the processor.
        self._device = wide = device if device and device.type != "mps" else torch.device("cpu")
        self._reducer = TextureReducer(part, wide)
        self._sentences = SentenceWriter(config.decoder, part, device, wide)
        self._confidence = Confidence.stored_in(part)
        if self._confidence:
            self._prototypes = torch.tensor(self._confidence.prototypes, device=wide).double()
        self._traits = Traits(part, wide) if config.traits else None
        self._ground = Ground.of(config.ground, part)
        if self._ground:
            self._glossary = torch.tensor(self._ground.glossary, device=wide).double()
            self._tagger = Tagger(self._ground, part, wide)
            self._claims = Claims(self._tagger.names, part.lists["vocabulary"], wide)

    def describe(self, embeddings: Embeddings) -> list[Description]:
        return self.write(Batch.of(embeddings))

    @torch.inference_mode()
    def write(self, batch: Batch) -> list[Description]:
        batch = batch.to(self._device)
        if self._ground and batch.cells:
            config = self._ground.config.captions
            return self._worded(self.decide(batch, config), config)
        inputs, vectors = self._reducer.of(batch), batch.vectors.cpu().numpy()
        traits, count = self._traits_of(inputs, self._against_glossary(batch)[1]), self._config.decoder.sentences
        return [
            Description(tuple(with_samples(best, drafts.texts(count)[1:])), vectors[row], traits[row])
            for row, (drafts, best) in enumerate(self._drafted(batch, inputs))
        ]

    @torch.inference_mode()
    def sentences(self, embeddings: Embeddings) -> list[GeneratedCaption]:
        """The decoder's best sentence for each picture, whatever the cells say."""
        batch = Batch.of(embeddings).to(self._device)
        return [best for _, best in self._drafted(batch, self._reducer.of(batch))]

    def decide(self, batch: Batch, config: CaptionsConfig) -> Verdicts:
        assert batch.cells
        inputs, (cosines, levels) = self._reducer.of(batch), self._against_glossary(batch)
        tags, possible = self._tagger.look(cosines, levels, batch.cells.codes)
        familiar = self._familiar(batch)
        tokens, confidences = np.full((len(inputs), self._config.decoder.max_words), BOUNDARY), familiar.copy()
        # No sentence is surer than its picture is familiar, so the decoder is spared those that would be dropped.
        if len(rows := np.flatnonzero(~(familiar.round(3) < config.sure))):
            chosen = torch.from_numpy(rows).to(self._device)
            drafts, order, agreement = self._sentences.ranked(inputs[chosen])
            tokens[rows] = self._first_fit(drafts.take_along_dim(order[..., None], 1), possible[chosen], config)
            confidences[rows] = self._confidences(familiar[rows], agreement.cpu().numpy())
            tokens[confidences < config.sure] = BOUNDARY
        vectors, codes, keys = (each.cpu().numpy() for each in (batch.vectors, *batch.cells))
        return Verdicts(vectors, self._traits_of(inputs, levels), codes, keys, tags, tokens, confidences)

    def _worded(self, verdicts: Verdicts, config: CaptionsConfig) -> list[Description]:
        descriptions = []
        for vector, traits, cells, tags, words, confidence in zip(
            verdicts.vectors,
            verdicts.traits,
            cells_of(verdicts.codes, verdicts.keys),
            self._tagger.tags(verdicts.tags),
            map(self._sentences.words, verdicts.tokens.tolist()),
            verdicts.confidences.tolist(),
            strict=True,
        ):
            captions = summarise(tags, config)
            if words:
                sentence = GeneratedCaption(" ".join(words), _known(confidence), weight=config.sentence_weight)
                captions.insert(0 if config.trusted else len(captions), sentence)
            descriptions.append(Description(tuple(captions), vector, traits, cells))
        return descriptions

    def _first_fit(self, drafts: Tensor, possible: Tensor, config: CaptionsConfig) -> NDArray[np.int64]:
        fit = self._claims.borne_out(drafts, possible)
        if not config.trusted:
            # Cells cannot bear out a number, and a decoder's own counts are no better than chance on other imagery.
            fit &= ~self._claims.have_numbers(drafts)
            if not config.loose_sentences:
                fit &= ~self._claims.are_loose(drafts)
        first = drafts.take_along_dim(fit.int().argmax(1)[:, None, None], 1)[:, 0]
        return first.where(fit.any(1, keepdim=True), BOUNDARY).cpu().numpy()

    def _against_glossary(self, batch: Batch) -> tuple[Tensor, Tensor]:
        """The pictures' cosines with it, and their levels: how well it fits as a whole, or zero with no glossary."""
        vectors = batch.vectors.double()
        if not self._ground:
            return vectors[:, :0], vectors.new_zeros(len(vectors))
        cosines, scale = vectors @ self._glossary.T, self._ground.config.logit_scale
        return cosines, (scale * cosines).logsumexp(1) / scale

    def _traits_of(self, inputs: Tensor, levels: Tensor) -> Matrix:
        return self._traits.of(inputs, levels) if self._traits else np.empty((len(inputs), 0), np.float32)

    def _familiar(self, batch: Batch) -> NDArray[np.float64]:
        """NaN if the model cannot tell."""
        if not self._confidence:
            return np.full(len(batch.vectors), np.nan)
        return self._confidence.familiar((batch.vectors.double() @ self._prototypes.T).amax(1).cpu().numpy())

    def _confidences(self, familiar: NDArray[np.float64], agreement: NDArray[np.float64]) -> NDArray[np.float64]:
        return (familiar * self._confidence.right_if_familiar(agreement)).round(3) if self._confidence else familiar

    def _drafted(self, batch: Batch, inputs: Tensor) -> list[tuple[Drafts, GeneratedCaption]]:
        drafts = self._sentences.draft(inputs)
        chances = self._confidences(self._familiar(batch), np.array([each.agreement for each in drafts])).tolist()
        return [
            (each, GeneratedCaption(" ".join(each.best), _known(chance)))
            for each, chance in zip(drafts, chances, strict=True)
        ]


def with_samples(best: GeneratedCaption, others: list[str]) -> list[GeneratedCaption]:
    """Each text once, weighed by how often it was written."""
    texts = [best.text, *others]
    first, *rest = (GeneratedCaption(text, weight=float(texts.count(text))) for text in dict.fromkeys(texts))
    return [replace(best, weight=first.weight), *rest]


def _known(chance: float) -> float | None:
    return None if isnan(chance) else chance
