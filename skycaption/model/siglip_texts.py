"""SigLIP's text tower in NumPy. Importing torch and transformers takes many times as long as the rest of a search."""

import json
import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from safetensors import safe_open
from sentencepiece import SentencePieceProcessor

from skycaption.errors import ModelError
from skycaption.model.config import BackboneConfig
from skycaption.model.linalg import Matrix
from skycaption.model.pretrained import WEIGHTS, locate, reading_weights

_PREFIX = "text_model."
_WORDS = f"{_PREFIX}embeddings.token_embedding.weight"
ACTIVATION = "gelu_pytorch_tanh"
# A checkpoint's config leaves out what is as in the base model.
BASE = {"num_hidden_layers": 12, "num_attention_heads": 12, "layer_norm_eps": 1e-6, "hidden_act": ACTIVATION}
_LAYER_PARTS = ("layer_norm1", "layer_norm2", "mlp.fc1", "mlp.fc2")
_PROJECTIONS = tuple(f"self_attn.{name}_proj" for name in ("q", "k", "v", "out"))


class SiglipTexts:
    """The answer is read from the last position, so a text is padded up to there, as it was in training.

    The table of words is most of the tower, and stays on disk: a text needs only its own rows.
    """

    def __init__(self, config: BackboneConfig, pieces: str, padding: int | None) -> None:
        folder = locate(config, [pieces, "config.json", WEIGHTS])
        with reading_weights(folder):
            self._pieces = SentencePieceProcessor(model_file=str(folder / pieces))
            given = json.loads((folder / "config.json").read_bytes())
            settings: dict[str, Any] = BASE | (given.get("text_config") or given)
            self._layers = [f"encoder.layers.{number}." for number in range(settings["num_hidden_layers"])]
            parts = [layer + part for layer in self._layers for part in _LAYER_PARTS + _PROJECTIONS]
            names = [f"{part}.{kind}" for part in (*parts, "final_layer_norm", "head") for kind in ("weight", "bias")]
            names.append("embeddings.position_embedding.weight")

            file: Any = safe_open(folder / WEIGHTS, "numpy")
            if settings["hidden_act"] != ACTIVATION or {_WORDS, *(_PREFIX + name for name in names)} - {*file.keys()}:
                raise ModelError(f"{folder} lacks SigLIP's text tower. Name a backbone of that architecture.")
            # NumPy has no bfloat16.
            if file.get_slice(_WORDS).get_dtype() == "BF16":
                file = safe_open(folder / WEIGHTS, "pt")
            self._weights = {name: _float32(file.get_tensor(_PREFIX + name)) for name in names}
            self._words = file.get_slice(_WORDS)
        self._padding = self._pieces.eos_id() if padding is None else padding
        self._heads, self._epsilon = settings["num_attention_heads"], settings["layer_norm_eps"]

    def embed(self, texts: Sequence[str]) -> Matrix:
        positions = self._weights["embeddings.position_embedding.weight"]
        length = len(positions)
        ending = [self._pieces.eos_id()] + [self._padding] * length
        rows = [(pieces[: length - 1] + ending)[:length] for pieces in self._pieces.encode(list(texts))]
        return np.stack([self._answer(self._look_up(row) + positions) for row in rows])

    def _look_up(self, pieces: list[int]) -> Matrix:
        found = {piece: _float32(self._words[piece : piece + 1]) for piece in set(pieces)}
        return np.concatenate([found[piece] for piece in pieces])

    def _answer(self, states: Matrix) -> Matrix:
        for layer in self._layers:
            # Of the last layer's results, only the last position's is read.
            wanted = slice(-1 if layer == self._layers[-1] else 0, None)
            states = states[wanted] + self._attend(self._normalise(states, f"{layer}layer_norm1"), wanted, layer)
            hidden = self._linear(self._normalise(states, f"{layer}layer_norm2"), f"{layer}mlp.fc1")
            states += self._linear(_gelu(hidden), f"{layer}mlp.fc2")
        answer: Matrix = self._linear(self._normalise(states, "final_layer_norm"), "head")[0]
        return answer

    def _attend(self, states: Matrix, wanted: slice, layer: str) -> Matrix:
        queries, keys, values = (
            self._linear(rows, layer + part).reshape(len(rows), self._heads, -1).swapaxes(0, 1)
            for rows, part in zip((states[wanted], states, states), _PROJECTIONS, strict=False)
        )
        logits = queries @ keys.swapaxes(1, 2) / math.sqrt(keys.shape[2])
        shares = np.exp(logits - logits.max(2, keepdims=True))
        mixed = shares @ values / shares.sum(2, keepdims=True)
        return self._linear(mixed.swapaxes(0, 1).reshape(-1, states.shape[1]), layer + _PROJECTIONS[-1])

    def _linear(self, rows: Matrix, part: str) -> Matrix:
        product: Matrix = rows @ self._weights[f"{part}.weight"].T + self._weights[f"{part}.bias"]
        return product

    def _normalise(self, rows: Matrix, part: str) -> Matrix:
        centred = rows - rows.mean(1, keepdims=True)
        scaled = centred / np.sqrt((centred * centred).mean(1, keepdims=True) + self._epsilon)
        normalised: Matrix = scaled * self._weights[f"{part}.weight"] + self._weights[f"{part}.bias"]
        return normalised


def _gelu(values: Matrix) -> Matrix:
    activated: Matrix = 0.5 * values * (1 + np.tanh(math.sqrt(2 / math.pi) * values * (1 + 0.044715 * values * values)))
    return activated


def _float32(tensor: Any) -> Matrix:
    return np.asarray(tensor if isinstance(tensor, np.ndarray) else tensor.float(), np.float32)
