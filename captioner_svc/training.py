"""Making the captioner's part of a model."""

from dataclasses import dataclass

import numpy as np
import torch

from captioner_svc.captions.confidence import Confidence
from captioner_svc.captions.consensus import Consensus
from captioner_svc.captions.decoder_training import CaptionSet, choose_vocabulary, to_tokens, train_decoder
from captioner_svc.captions.decoders import build_decoder
from captioner_svc.captions.sentences import SentenceWriter
from captioner_svc.embedding.textures import TextureReducer, learn_reducer
from skycaption.model import Part
from skycaption.model.config import DecoderConfig
from skycaption.model.fitting import Schedule, export_weights, seeded, warm_start
from skycaption.model.linalg import Matrix
from skycaption.model.progress import Stages
from skycaption.model.training_data import CaptionedImages

_BATCH = 64


@dataclass(frozen=True, slots=True)
class CaptionerTraining:
    """`earlier` is the part of a model to start from."""

    config: DecoderConfig
    schedule: Schedule
    earlier: Part | None
    seed: int

    def run(self, train: CaptionedImages, val: CaptionedImages, blurring: Matrix, stages: Stages) -> tuple[Part, float]:
        """The part, but for its traits, and the decoder's validation loss. `blurring` is as for `learn_reducer`."""
        with seeded(self.seed) as rng:
            part = self.earlier.only("textures") if self.earlier else learn_reducer(train.embeddings, blurring)
            train_inputs, val_inputs = map(TextureReducer(part).examples, (train, val))
            decoder, loss = self._decoder(train_inputs, val_inputs, rng, stages)
            part |= decoder
            if self.config.drafts > 1:
                pictures, sentences = train.pairs()
                tokens = to_tokens(sentences, part.lists["vocabulary"], self.config.max_words)
                consensus = Consensus.learn(tokens, pictures)
                part |= Part(arrays={"consensus.grams": consensus.grams, "consensus.rarity": consensus.rarity})
                part |= self._confidence(part, train, val, val_inputs.vectors, rng).part()
        return part, loss

    def _decoder(
        self, train: CaptionedImages, val: CaptionedImages, rng: np.random.Generator, stages: Stages
    ) -> tuple[Part, float]:
        vocabulary = choose_vocabulary(train, self.earlier.lists["vocabulary"] if self.earlier else ())
        decoder = build_decoder(self.config, train.vectors.shape[1], len(vocabulary))
        if self.earlier:
            warm_start(decoder, self.earlier.under("decoder"))
        else:
            decoder.adapt_to(torch.from_numpy(train.vectors))
        sets = [CaptionSet(examples, vocabulary, self.config.max_words) for examples in (train, val)]
        loss = train_decoder(decoder, sets[0], sets[1], self.schedule, rng, stages("Training the decoder"))
        return Part({"vocabulary": vocabulary}, export_weights(decoder, "decoder")), loss

    def _confidence(
        self, part: Part, train: CaptionedImages, val: CaptionedImages, val_inputs: Matrix, rng: np.random.Generator
    ) -> Confidence:
        writer = SentenceWriter(self.config, part)
        batches = torch.tensor(val_inputs).split(_BATCH)
        drafts = [draft for batch in batches for draft in writer.draft(batch)]
        written, agreement = [draft.best for draft in drafts], np.array([draft.agreement for draft in drafts])
        earlier = Confidence.stored_in(self.earlier) if self.earlier else None
        return Confidence.learn(train, val, written, agreement, earlier, rng)
