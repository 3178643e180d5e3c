"""Training the preposition predictor."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np
import torch
from torch import Tensor, nn

from captioner_svc.relations.geometry import Pairs, extended
from captioner_svc.relations.prepositions import Predictor
from skycaption.model.linalg import Matrix
from skycaption.model.progress import Report
from skycaption.values import Vector

_MIRRORED = {"on the left of": "on the right of", "on the right of": "on the left of"}
_BATCH = 256


@dataclass(frozen=True, slots=True)
class Triples:
    """Examples such as (person, on, horse), with their boxes."""

    subjects: Sequence[str]
    prepositions: Sequence[str]
    objects: Sequence[str]
    pairs: Pairs

    def mirrored(self) -> "Triples":
        prepositions = [_MIRRORED.get(each, each) for each in self.prepositions]
        return replace(self, prepositions=prepositions, pairs=self.pairs.mirrored())


@dataclass(frozen=True, slots=True)
class Schedule:
    """`label_noise` blurs the word vectors in training, so that a label never seen is read as those near it are."""

    networks: int = 4
    width: int = 192
    epochs: int = 12
    learning_rate: float = 6e-3
    dropout: float = 0.1
    label_noise: float = 0.8
    seed: int = 0


def reduced(vectors: Matrix, size: int) -> Matrix:
    """Vectors on their first `size` principal axes, with a mean variance of one."""
    left, lengths, _ = np.linalg.svd(vectors - vectors.mean(0), full_matrices=False)
    projected: Matrix = left[:, :size] * lengths[:size]
    projected /= projected.std()
    return projected


def train(triples: Triples, label_vectors: Mapping[str, Vector], schedule: Schedule, report: Report) -> Predictor:
    """The predictor accepts every label of `label_vectors`, whether or not the examples have it."""
    views = (triples, triples.mirrored())
    prepositions = sorted({each for view in views for each in view.prepositions})
    geometry = np.concatenate([extended(view.pairs) for view in views]).astype(np.float32)
    arrays = {
        "labels": np.stack(list(label_vectors.values())),
        "mean": geometry.mean(0),
        "deviation": geometry.std(0).clip(1e-3),
    }
    untrained = Predictor(list(label_vectors), prepositions, arrays)
    inputs = torch.cat([torch.from_numpy(untrained.inputs(v.subjects, v.objects, v.pairs)) for v in views])
    targets = torch.tensor([prepositions.index(each) for view in views for each in view.prepositions])
    noise = schedule.label_noise * (torch.arange(inputs.shape[1]) >= geometry.shape[1])

    networks = []
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(schedule.seed)
        for done in range(1, schedule.networks + 1):
            networks.append(_fit(inputs, noise, targets, len(prepositions), schedule))
            report(done, schedule.networks, "")
    for number, layers in enumerate(zip(*networks, strict=True)):
        arrays[f"weights.{number}"] = np.stack([layer.weight.detach().numpy().T for layer in layers])
        arrays[f"biases.{number}"] = np.stack([layer.bias.detach().numpy()[None] for layer in layers])
    return replace(untrained, arrays=arrays)


def _fit(inputs: Tensor, noise: Tensor, targets: Tensor, classes: int, schedule: Schedule) -> list[nn.Linear]:
    layers = [nn.Linear(*sizes) for sizes in pairwise((inputs.shape[1], schedule.width, schedule.width, classes))]
    network = nn.Sequential(layers[0], nn.ReLU(), layers[1], nn.ReLU(), nn.Dropout(schedule.dropout), layers[2])
    batches = [rows for _ in range(schedule.epochs) for rows in torch.randperm(len(inputs)).split(_BATCH)]
    optimiser = torch.optim.AdamW(network.parameters(), weight_decay=0.05, fused=True)
    rates = torch.optim.lr_scheduler.OneCycleLR(optimiser, schedule.learning_rate, total_steps=len(batches))
    for rows in batches:
        batch = inputs[rows]
        loss = nn.functional.cross_entropy(network(batch + noise * torch.randn_like(batch)), targets[rows])
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()
        rates.step()
    return layers
