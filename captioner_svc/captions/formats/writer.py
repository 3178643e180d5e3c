"""Describes a picture by its best sentence, further sampled sentences, its concepts and its details."""

import torch

from captioner_svc.captions.formats.concepts import Concepts
from captioner_svc.captions.formats.details import Details
from captioner_svc.captions.formats.traits import PopularityTraits
from captioner_svc.captions.writer import CaptionWriter, with_samples
from captioner_svc.embedding.batches import Batch
from skycaption.captions import CaptionKind
from skycaption.model import Part
from skycaption.model.formats.second_config import SecondConfig
from skycaption.values import Description, GeneratedCaption

_UNFAMILIAR = 0.5


class SecondWriter(CaptionWriter):
    def __init__(self, config: SecondConfig, part: Part, device: torch.device | None = None) -> None:
        super().__init__(config, part, device)
        self._decoder = config.decoder
        self._traits = PopularityTraits(part, self._device) if config.traits else None
        self._concepts = Concepts(part) if config.decoder.concepts else None
        self._details = Details(part) if part.lists.get("details") else None

    @torch.inference_mode()
    def write(self, batch: Batch) -> list[Description]:
        batch, config = batch.to(self._device), self._decoder
        reduced = self._reducer.of(batch)
        drafted, traits = self._drafted(batch, reduced), self._traits_of(reduced, self._against_glossary(batch)[1])
        vectors, inputs, familiar = batch.vectors.cpu().numpy(), reduced.cpu().numpy(), self._familiar(batch)
        nothing: list[list[str]] = [[] for _ in drafted]
        concepts = self._concepts.likeliest(vectors, config.concepts + 1) if self._concepts else nothing
        details = (
            self._details.most_telling(inputs, config.details, alone=config.details_alone) if self._details else nothing
        )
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
