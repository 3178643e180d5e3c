"""Teaching the text adapter words that the captions lack."""

from collections.abc import Sequence

import numpy as np

from encoder_svc.queries.adapters import from_words
from encoder_svc.queries.sentences import SentenceReader
from skycaption.model import Part
from skycaption.model.linalg import Matrix, unit
from skycaption.text.tokeniser import Sentence

_RIDGE = 1.5


def learn_paraphrases(reader: SentenceReader, sentences: Sequence[Sentence], vectors: Matrix) -> Part:
    """A linear map from the backbone's vector of a sentence to what the adapter makes of its words.

    The backbone knows that "yachts at a marina" are "boats in a port". The map lends the adapter that knowledge, for
    words that the captions lack. As its targets are free of noise, a thousand sentences are enough to fit it.
    """
    targets = np.stack([from_words(reader, sentence)[0] for sentence in sentences])
    centre = vectors.mean(0)
    inputs = unit(vectors - centre)
    weight = np.linalg.solve(inputs.T @ inputs + _RIDGE * np.eye(len(centre)), inputs.T @ targets)
    return Part(arrays={"paraphrase.centre": centre, "paraphrase.weight": weight.astype(np.float16)})
