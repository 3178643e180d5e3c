"""SigLIP (Zhai et al. 2023)."""

import math
from collections.abc import Sequence

import torch
from sentencepiece import SentencePieceProcessor
from torch import Tensor, nn
from torch.nn import functional

from skycaption.model.backbones import Seen
from skycaption.model.config import BackboneConfig
from skycaption.model.linalg import Matrix
from skycaption.model.precision import Precision
from skycaption.model.pretrained import load_transformer, locate, reading_weights
from skycaption.model.speedups import speed_up


class SiglipImages:
    def __init__(self, config: BackboneConfig, *, rounded: bool) -> None:
        self.network = load_transformer("SiglipVisionModel", config)
        self.trunk: nn.Module | None = None
        if rounded:
            self.trunk = nn.ModuleList([self.network.encoder, self.network.head.mlp])
            speed_up(self.network)
        self.side: int = self.network.config.image_size
        depth, count = self.network.config.num_hidden_layers, config.texture_layers
        self._layers = [math.ceil(depth * step / count) for step in range(1, count + 1)]
        # The head is run here, as the cells share its work.
        self.network.use_head = False

    def see(self, pixels: Tensor) -> Seen:
        output = self.network(pixel_values=pixels / 127.5 - 1, output_hidden_states=bool(self._layers))
        with torch.autocast(pixels.device.type, enabled=False):
            mixed = self._attend(output.last_hidden_state.float())
        mixed = mixed + self.network.head.mlp(self.network.head.layernorm(mixed))
        vectors, cells = mixed[:, 0], mixed[:, 1:]
        rows = math.isqrt(cells.shape[1])
        return Seen(vectors, cells.unflatten(1, (rows, rows)), [output.hidden_states[each] for each in self._layers])

    def _attend(self, patches: Tensor) -> Tensor:
        """The head's attention over the whole picture, and then, for the cells, over each patch alone."""
        head, attention = self.network.head, self.network.head.attention
        weights, biases = attention.in_proj_weight.chunk(3), attention.in_proj_bias.chunk(3)
        probe = functional.linear(head.probe[0, 0], weights[0], biases[0]).view(attention.num_heads, -1)
        # The probe is fixed, so it is taken through the keys' weights once. Their bias cancels in the softmax.
        asked = torch.einsum("hd,hdw->wh", probe, weights[1].unflatten(0, probe.shape)) * probe.shape[1] ** -0.5
        values = functional.linear(patches, weights[2], biases[2])
        pooled = torch.einsum("bph,bphd->bhd", (patches @ asked).softmax(1), values.unflatten(2, probe.shape))
        mixed: Tensor = attention.out_proj(torch.cat([pooled.flatten(1)[:, None], values], dim=1))
        return mixed


class SiglipTexts:
    """The answer is read from the last position, so a text is padded up to there, as it was in training."""

    def __init__(self, config: BackboneConfig, pieces: str, padding: int | None, *, bfloat16: bool) -> None:
        folder = locate(config, [pieces])
        with reading_weights(folder):
            self._pieces = SentencePieceProcessor(model_file=str(folder / pieces))
        self._padding = self._pieces.eos_id() if padding is None else padding
        self._network = load_transformer("SiglipTextModel", config)
        self._precision = Precision.quickest(self._network.encoder if bfloat16 else None, torch.device("cpu"))

    @torch.inference_mode()
    def embed(self, texts: Sequence[str]) -> Matrix:
        length = self._network.config.max_position_embeddings
        ending = [self._pieces.eos_id()] + [self._padding] * length
        rows = [(pieces[: length - 1] + ending)[:length] for pieces in self._pieces.encode(list(texts))]
        with self._precision.applied():
            pooled = [
                self._network(input_ids=batch).pooler_output for batch in self._precision.split(torch.tensor(rows))
            ]
        vectors: Matrix = torch.cat(pooled).float().numpy()
        return vectors


def image_tower(config: BackboneConfig) -> SiglipImages:
    return SiglipImages(config, rounded=False)


def text_tower(config: BackboneConfig) -> SiglipTexts:
    return SiglipTexts(config, "spiece.model", padding=None, bfloat16=False)
