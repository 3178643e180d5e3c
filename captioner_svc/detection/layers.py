"""Layers for maps whose channels come last."""

from torch import Tensor, nn


class Convolution(nn.Conv2d):
    def __init__(self, given: int, made: int, dilation: int = 1) -> None:
        super().__init__(given, made, 3, padding=dilation, dilation=dilation)

    def forward(self, maps: Tensor) -> Tensor:
        return super().forward(maps.permute(0, 3, 1, 2)).permute(0, 2, 3, 1)


class Block(nn.Module):
    def __init__(self, width: int, dilation: int) -> None:
        super().__init__()
        layers = nn.LayerNorm(width), Convolution(width, width, dilation), nn.GELU(), nn.Linear(width, width)
        self.change = nn.Sequential(*layers)

    def forward(self, maps: Tensor) -> Tensor:
        changed: Tensor = maps + self.change(maps)
        return changed
