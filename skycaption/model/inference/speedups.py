"""Stand-ins for parts of transformers' SigLIP, which compute the same in less time."""

import math
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional


def speed_up(network: Any) -> None:
    """`network` is a SiglipVisionModel."""
    network.embeddings = _Patches(network.embeddings)
    for layer in network.encoder.layers:
        layer.self_attn = _Attention(layer.self_attn)
    if network.config.hidden_act == "gelu_pytorch_tanh":
        for layer in (*network.encoder.layers, network.head):
            layer.mlp.activation_fn = _Gelu()


def one_by_one(work: Callable[[Tensor], Tensor], batch: Tensor) -> Tensor:
    """On a processor, the last bits of a float32 product differ with the batch's size, and rounding magnifies them."""
    return torch.cat([work(each) for each in batch.split(1)]) if batch.is_cpu else work(batch)


class _Patches(nn.Module):
    """They come out transposed, and every residual sum would stay so."""

    def __init__(self, embeddings: nn.Module) -> None:
        super().__init__()
        self.embeddings = embeddings

    def forward(self, pixels: Tensor, **_: object) -> Tensor:
        return one_by_one(self.embeddings, pixels).contiguous()


class _Attention(nn.Module):
    """Queries, keys and values come from one product, so that their input is rounded once."""

    def __init__(self, attention: Any) -> None:
        super().__init__()
        parts = (attention.q_proj, attention.k_proj, attention.v_proj)
        self.into = nn.Linear(attention.embed_dim, 3 * attention.embed_dim, device="meta")
        self.into.weight = nn.Parameter(torch.cat([part.weight for part in parts]), requires_grad=False)
        self.into.bias = nn.Parameter(torch.cat([part.bias for part in parts]), requires_grad=False)
        self.out, self._heads = attention.out_proj, attention.num_heads

    def forward(self, hidden_states: Tensor, **_: object) -> tuple[Tensor, None]:
        queries, keys, values = self.into(hidden_states).unflatten(-1, (3, self._heads, -1)).permute(2, 0, 3, 1, 4)
        return self.out(functional.scaled_dot_product_attention(queries, keys, values).transpose(1, 2).flatten(2)), None


class _Gelu(nn.Module):
    """By way of a sigmoid, which in float32 on a processor takes torch half as long as tanh does."""

    def forward(self, values: Tensor) -> Tensor:
        if values.dtype != torch.float32 or not values.is_cpu:
            return functional.gelu(values, approximate="tanh")
        slope = math.sqrt(8 / math.pi)
        inner = torch.addcmul(torch.tensor(slope), values, values, value=0.044715 * slope)
        return inner.mul_(values).sigmoid_().mul_(values)
