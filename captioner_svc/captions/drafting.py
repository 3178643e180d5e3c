"""Writing several drafts of each picture's caption, the same ones every time."""

import numpy as np
import torch
from torch import Tensor

from captioner_svc.captions.decoders import BOUNDARY, UNKNOWN, Decoder
from skycaption.model.config import DecoderConfig


class Drafter:
    """The first draft takes the likeliest word at each step, and the others are samples.

    Sampling adds Gumbel noise to the logits and takes the largest. The noise is one fixed table, so that a picture's
    drafts depend neither on the run nor on the other pictures in its batch.
    """

    def __init__(self, decoder: Decoder, config: DecoderConfig, vocabulary: int, device: torch.device) -> None:
        self._decoder = decoder.eval().to(device)
        # RandomState, unlike Generator, promises the same numbers in every release of NumPy.
        shape = (config.max_words, config.drafts, vocabulary)
        noise = config.temperature * np.random.RandomState(0).gumbel(size=shape)
        noise[:, 0] = 0
        noise[:, :, UNKNOWN] = -np.inf
        noise[0, :, BOUNDARY] = -np.inf
        self._noise = torch.tensor(noise, dtype=torch.float32, device=device)

    @torch.inference_mode()
    def draft(self, vectors: Tensor) -> Tensor:
        """Tokens of shape (pictures, drafts, words). A draft has at least one word, and is padded with BOUNDARY."""
        steps, drafts, _ = self._noise.shape
        device = self._noise.device
        written = torch.full((len(vectors) * drafts, steps), BOUNDARY, device=device)
        rows = torch.arange(len(written), device=device)
        state = self._decoder.start(vectors.to(device))
        # Drafts that begin alike share one row of the state, which saves about half the work.
        prefixes = rows // drafts
        tokens = torch.full((len(vectors),), BOUNDARY, device=device)
        for step in range(steps):
            logits, state = self._decoder.read(tokens[:, None], state)
            chosen = (logits[prefixes, 0] + self._noise[step, rows % drafts]).max(-1).indices
            written[rows, step] = chosen
            # Here and in `unique`, the host waits for the device.
            (unfinished,) = chosen.ne(BOUNDARY).nonzero(as_tuple=True)
            if not len(unfinished):
                break
            rows, vocabulary = rows[unfinished], logits.shape[-1]
            branches, prefixes = (prefixes * vocabulary + chosen)[unfinished].unique(return_inverse=True)
            tokens, parents = branches % vocabulary, branches // vocabulary
            state = [tensor[parents] for tensor in state]
        return written.view(len(vectors), drafts, steps).to(vectors.device)
