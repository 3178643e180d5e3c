"""Networks that predict a caption's next word from a picture's vector and the words so far."""

from typing import TypeAlias

import torch
from torch import Tensor, nn
from torch.nn import functional

from skycaption.model.config import DecoderConfig
from skycaption.model.linalg import whitening

BOUNDARY = 0
"""The token that starts and ends a sentence."""

UNKNOWN = 1
"""The token of a word too rare to learn. It is never written."""

State: TypeAlias = list[Tensor]
"""What a decoder remembers of the sentences so far. Each tensor has a row for each sentence."""


class Decoder(nn.Module):
    """Training reads whole sentences in one call. Writing reads a word at a time, and carries the state along."""

    def __init__(self, dimensions: int) -> None:
        super().__init__()
        self.centre = nn.Buffer(torch.zeros(dimensions))

    def adapt_to(self, vectors: Tensor) -> None:
        """Set the fixed scaling of the input from the training pictures."""
        raise NotImplementedError

    def start(self, vectors: Tensor) -> State:
        raise NotImplementedError

    def read(self, tokens: Tensor, state: State) -> tuple[Tensor, State]:
        """Logits of the word after each token, of shape (sentences, tokens, vocabulary), and the new state."""
        raise NotImplementedError


class _Block(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.heads = max(1, width // 64)
        self.attention = nn.Sequential(nn.LayerNorm(width), nn.Linear(width, 3 * width))
        self.merge = nn.Linear(width, width)
        self.feed = nn.Sequential(
            nn.LayerNorm(width), nn.Linear(width, 2 * width), nn.ReLU(), nn.Linear(2 * width, width)
        )

    def forward(self, hidden: Tensor, past: Tensor | None) -> tuple[Tensor, Tensor]:
        projected = self.attention(hidden).unflatten(-1, (3, self.heads, -1))
        cache = projected[:, :, 1:] if past is None else torch.cat([past, projected[:, :, 1:]], dim=1)
        queries, keys, values = (part.transpose(1, 2) for part in (projected[:, :, 0], *cache.unbind(2)))
        attended = functional.scaled_dot_product_attention(queries, keys, values, is_causal=past is None)
        hidden = hidden + self.merge(attended.transpose(1, 2).flatten(2))
        return hidden + self.feed(hidden), cache


class TransformerDecoder(Decoder):
    """A small causal transformer. The picture is added to every position before every layer."""

    AXES = 256
    NOISE = 0.7

    def __init__(self, config: DecoderConfig, dimensions: int, vocabulary: int) -> None:
        super().__init__(dimensions)
        axes, width = min(self.AXES, dimensions), config.width
        self.projection = nn.Buffer(torch.zeros(dimensions, axes))
        self.picture = nn.Sequential(
            nn.Linear(axes, 2 * width), nn.GELU(), nn.Dropout(0.2), nn.Linear(2 * width, config.layers * width)
        )
        self.words = nn.Parameter(torch.randn(vocabulary, width) * width**-0.5)
        self.positions = nn.Parameter(torch.randn(config.max_words + 1, width) * 0.1)
        self.blocks = nn.ModuleList(_Block(width) for _ in range(config.layers))
        self.norm = nn.LayerNorm(width)
        self.bias = nn.Parameter(torch.zeros(vocabulary))

    def adapt_to(self, vectors: Tensor) -> None:
        self.centre.copy_(vectors.mean(0))
        self.projection.copy_(torch.from_numpy(whitening(vectors.numpy(), self.projection.shape[1], power=0.4)))

    def start(self, vectors: Tensor) -> State:
        features = (vectors - self.centre) @ self.projection
        if self.training:
            features = features + self.NOISE * torch.randn_like(features)
        return [self.picture(features).unflatten(-1, (len(self.blocks), 1, -1))]

    def read(self, tokens: Tensor, state: State) -> tuple[Tensor, State]:
        picture, *caches = state
        offset = caches[0].shape[1] if caches else 0
        hidden = 4 * functional.embedding(tokens, self.words) + self.positions[offset : offset + tokens.shape[1]]
        following = [picture]
        for layer, block in enumerate(self.blocks):
            hidden, cache = block(hidden + picture[:, layer], caches[layer] if caches else None)
            following.append(cache)
        return functional.linear(self.norm(hidden), self.words, self.bias), following


class MergeLstm(Decoder):
    """The decoder of Hoxha, Melgani and Demir (2020): an LSTM reads the words, and the picture is added after it."""

    def __init__(self, config: DecoderConfig, dimensions: int, vocabulary: int) -> None:
        super().__init__(dimensions)
        width = config.width
        self.scale = nn.Buffer(torch.ones(1))
        self.picture = nn.Sequential(nn.Dropout(0.5), nn.Linear(dimensions, width), nn.ReLU())
        self.words = nn.Sequential(nn.Embedding(vocabulary, width), nn.Dropout(0.5))
        self.lstm = nn.LSTM(width, width, batch_first=True)
        self.head = nn.Sequential(nn.Linear(width, width), nn.ReLU(), nn.Linear(width, vocabulary))

    def adapt_to(self, vectors: Tensor) -> None:
        self.centre.copy_(vectors.mean(0))
        self.scale.fill_(1 / max(float((vectors - self.centre).std()), 1e-4))

    def start(self, vectors: Tensor) -> State:
        picture = self.picture((vectors - self.centre) * self.scale)
        return [picture, torch.zeros_like(picture), torch.zeros_like(picture)]

    def read(self, tokens: Tensor, state: State) -> tuple[Tensor, State]:
        picture, hidden, cell = state
        outputs, (hidden, cell) = self.lstm(self.words(tokens), (hidden[None], cell[None]))
        return self.head(outputs + picture[:, None]), [picture, hidden[0], cell[0]]


def build_decoder(config: DecoderConfig, dimensions: int, vocabulary: int) -> Decoder:
    kind = TransformerDecoder if config.architecture == "transformer" else MergeLstm
    return kind(config, dimensions, vocabulary)
