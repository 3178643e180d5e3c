"""SigLIP's text model, which puts a sentence among the vectors of the pictures that it describes."""

from collections.abc import Sequence

import torch
from sentencepiece import SentencePieceProcessor

from skycaption.model.config import BackboneConfig
from skycaption.model.linalg import Matrix
from skycaption.model.pretrained import load_transformer, locate, reading_weights

_PIECES = "spiece.model"


class TextTower:
    def __init__(self, config: BackboneConfig) -> None:
        folder = locate(config, [_PIECES])
        with reading_weights(folder):
            self._pieces = SentencePieceProcessor(model_file=str(folder / _PIECES))
        self._network = load_transformer("SiglipTextModel", config)

    @torch.inference_mode()
    def embed(self, texts: Sequence[str]) -> Matrix:
        """The pooled output for each lower-case text without punctuation, not normalised."""
        # SigLIP reads its answer from the last position, and was trained with end tokens as padding up to there.
        length, end = self._network.config.max_position_embeddings, self._pieces.eos_id()
        rows = [(pieces[: length - 1] + [end] * length)[:length] for pieces in self._pieces.encode(list(texts))]
        vectors: Matrix = self._network(input_ids=torch.tensor(rows)).pooler_output.numpy()
        return vectors
