"""From what the backbone sees to descriptions."""

from dataclasses import dataclass

import numpy as np
import torch
from numpy.typing import NDArray

from captioner_svc.captions.concepts import Concepts
from captioner_svc.captions.confidence import Confidence
from captioner_svc.captions.consensus import Consensus
from captioner_svc.captions.decoders import BOUNDARY, build_decoder
from captioner_svc.captions.details import Details
from captioner_svc.captions.drafting import Drafter
from captioner_svc.embedding.textures import TextureReducer
from captioner_svc.embedding.traits import Traits
from skycaption.model import Part
from skycaption.model.config import DecoderConfig
from skycaption.model.linalg import Matrix
from skycaption.model.training_data import Embeddings
from skycaption.text.tokeniser import Sentence
from skycaption.values import Description, GeneratedCaption

_UNFAMILIAR = 0.5


@dataclass(frozen=True, slots=True)
class Drafts:
    """A picture's sentences, the best first, and how far the other drafts agree with that one."""

    sentences: list[Sentence]
    agreement: float


class CaptionWriter:
    """Describes a picture by its best sentence, further sampled sentences, its concepts and its details."""

    def __init__(self, config: DecoderConfig, part: Part, device: torch.device | None = None) -> None:
        self._config = config
        self._vocabulary = part.lists["vocabulary"]
        weights = {name: torch.tensor(array) for name, array in part.under("decoder").items()}
        decoder = build_decoder(config, len(weights["centre"]), len(self._vocabulary))
        decoder.load_state_dict(weights)
        self._drafter = Drafter(decoder, config, len(self._vocabulary), device or torch.device("cpu"))
        self._consensus = Consensus(**part.under("consensus")) if config.drafts > 1 else None
        self._concepts = Concepts(part) if config.concepts else None
        self._details = Details(part) if part.lists.get("details") else None
        self._confidence = Confidence.stored_in(part)
        self._reducer = TextureReducer(part)
        self._traits = Traits(part) if part.under("traits") else None

    def draft(self, inputs: Matrix) -> list[Drafts]:
        tokens = self._drafter.draft(inputs)
        scores = self._consensus.scores(tokens) if self._consensus else np.zeros(tokens.shape[:2])
        # Rounded, as equal drafts' sums differ in their last bits.
        best = scores.round(9).argmax(1)
        return [
            # After the best come plain samples: search ranks by the mean over captions, and wants their true spread.
            Drafts([self._words(drafts[k]) for k in (first, *range(1, self._config.sentences))], max(score[first], 0))
            for drafts, score, first in zip(tokens, scores, best, strict=True)
        ]

    def describe(self, embeddings: Embeddings) -> list[Description]:
        vectors, inputs, config = embeddings.vectors, self._reducer.inputs(embeddings), self._config
        drafts = self.draft(inputs)
        traits = self._traits.of(inputs) if self._traits else vectors[:, :0]
        nothing: list[list[str]] = [[] for _ in drafts]
        concepts = self._concepts.likeliest(vectors, config.concepts + 1) if self._concepts else nothing
        details = (
            self._details.most_telling(inputs, config.details, alone=config.details_alone) if self._details else nothing
        )
        familiar = self._confidence.familiar(vectors) if self._confidence else np.ones(len(vectors))
        descriptions = []
        for row, (draft, names, phrases, known) in enumerate(zip(drafts, concepts, details, familiar, strict=True)):
            first, *others = (" ".join(sentence) for sentence in draft.sentences)
            chance = known * self._confidence.right_if_familiar(np.array(draft.agreement)) if self._confidence else None
            captions = [GeneratedCaption(first, None if chance is None else round(float(chance), 3))]
            if known < _UNFAMILIAR and names:
                # The trained networks can only say what they were taught, so concepts take over most of the words.
                repeated = (name for rank, name in enumerate(names) for _ in range(len(names) - rank))
                captions += map(GeneratedCaption, [*others[:1], *repeated])
            else:
                captions += map(GeneratedCaption, [*others, *names[: config.concepts]])
                captions += [GeneratedCaption(phrase, detail=config.details_alone) for phrase in phrases]
            descriptions.append(Description(tuple(captions), vectors[row], traits[row]))
        return descriptions

    def _words(self, tokens: NDArray[np.int64]) -> Sentence:
        return tuple(self._vocabulary[token] for token in tokens.tolist() if token != BOUNDARY)
