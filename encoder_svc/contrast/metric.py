"""The directions in which cells move when the ground changes, and not with light or season."""

from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np
from safetensors import safe_open
from safetensors.numpy import save_file

from skycaption.model.config import BackboneConfig
from skycaption.model.linalg import Matrix

SHIPPED = Path(__file__).with_name("metric.safetensors")


@dataclass(frozen=True, slots=True)
class Metric:
    """`axes` are columns in the backbone's space, so they serve every model on it. changes.proto has the formula."""

    backbone: str
    axes: Matrix
    apart: float
    size: float
    bias: float

    @classmethod
    def load(cls, path: Path = SHIPPED) -> Self:
        with safe_open(path, "numpy") as file:
            axes, odds = file.get_tensor("axes").astype(np.float32), file.get_tensor("odds")
            return cls(file.metadata()["backbone"], axes, *odds.tolist())

    def save(self, path: Path) -> None:
        arrays = {"axes": self.axes.astype(np.float16, order="C"), "odds": np.array([self.apart, self.size, self.bias])}
        save_file(arrays, path, {"backbone": self.backbone})


def name_of(backbone: BackboneConfig) -> str:
    return f"{backbone.source}@{backbone.revision}"
