"""Describes a picture by its best sentence, further sampled sentences, its concepts and its details."""

import numpy as np
import torch

from captioner_svc.captions.formats.concepts import Concepts
from captioner_svc.captions.formats.details import Details
from captioner_svc.captions.formats.traits import PopularityTraits
from captioner_svc.captions.writer import CaptionWriter, with_samples
from skycaption.captions import CaptionKind
from skycaption.model import Part
from skycaption.model.formats.second_config import SecondConfig
from skycaption.model.training_data import Embeddings
from skycaption.values import Description, GeneratedCaption

_UNFAMILIAR = 0.5


class SecondWriter(CaptionWriter):
    def __init__(self, config: SecondConfig, part: Part, device: torch.device | None = None) -> None:
        super().__init__(config, part, device)
        self._decoder = config.decoder
        self._traits = PopularityTraits(part) if config.traits else None
        self._concepts = Concepts(part) if config.decoder.concepts else None
        self._details = Details(part) if part.lists.get("details") else None

    def describe(self, embeddings: Embeddings) -> list[Description]:
        vectors, inputs, config = embeddings.vectors, self._reducer.inputs(embeddings), self._decoder
        drafted = self._drafted(vectors, inputs)
        traits = self._traits.of(inputs, vectors) if self._traits else vectors[:, :0]
        nothing: list[list[str]] = [[] for _ in drafted]
        concepts = self._concepts.likeliest(vectors, config.concepts + 1) if self._concepts else nothing
        details = (
            self._details.most_telling(inputs, config.details, alone=config.details_alone) if self._details else nothing
        )
        familiar = self._confidence.familiar(vectors) if self._confidence else np.ones(len(vectors))
        descriptions = []
        for row, ((drafts, best), names, phrases) in enumerate(zip(drafted, concepts, details, strict=True)):
            others = drafts.texts(config.sentences)[1:]
            if familiar[row] < _UNFAMILIAR and names:
                # The trained networks can only say what they were taught, so concepts take over most of the words.
                repeated = (name for rank, name in enumerate(names) for _ in range(len(names) - rank))
                captions = with_samples(best, [*others[:1], *repeated])
            elif config.details_alone:
                captions = with_samples(best, [*others, *names[: config.concepts]])
                captions += [GeneratedCaption(phrase, kind=CaptionKind.DETAIL) for phrase in phrases]
            else:
                captions = with_samples(best, [*others, *names[: config.concepts], *phrases])
            descriptions.append(Description(tuple(captions), vectors[row], traits[row]))
        return descriptions
