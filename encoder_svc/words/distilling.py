"""A sentence model's vectors for single words, from which the shipped table of word vectors is made."""

from collections.abc import Sequence
from functools import cached_property

import torch
from tokenizers import Tokenizer
from torch import nn

from skycaption.model.config import Pretrained
from skycaption.model.linalg import Matrix
from skycaption.model.pretrained import load_transformer, locate

_TOKENISER = "tokenizer.json"


class SentenceModel:
    """A BERT whose mean output is a sentence's vector. Only training needs it."""

    def __init__(self, pretrained: Pretrained) -> None:
        self._pretrained = pretrained
        self._tokeniser = Tokenizer.from_file(str(locate(pretrained, [_TOKENISER]) / _TOKENISER))
        self._tokeniser.enable_padding()

    @cached_property
    def _network(self) -> nn.Module:
        network: nn.Module = load_transformer("BertModel", self._pretrained)
        return network

    def common_words(self) -> list[str]:
        """The whole English words of the model's vocabulary, the commonest first."""
        vocabulary = self._tokeniser.get_vocab()
        return [word for word in sorted(vocabulary, key=vocabulary.__getitem__) if word.isascii() and word.isalnum()]

    @torch.inference_mode()
    def embed(self, words: Sequence[str]) -> Matrix:
        encodings = self._tokeniser.encode_batch(list(words))
        mask = torch.tensor([encoding.attention_mask for encoding in encodings])
        tokens = torch.tensor([encoding.ids for encoding in encodings])
        outputs = self._network(input_ids=tokens, attention_mask=mask).last_hidden_state
        vectors: Matrix = ((outputs * mask[..., None]).sum(1) / mask.sum(1, keepdim=True)).numpy()
        return vectors
