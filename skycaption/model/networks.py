"""The small network that the traits and the adapters are made of."""

from torch import Tensor, nn
from torch.nn import functional


class Head(nn.Module):
    """One hidden layer, beside a straight path from input to output."""

    def __init__(self, inputs: int, outputs: int, dropout: float) -> None:
        super().__init__()
        self.dropout = dropout
        self.hidden = nn.Linear(inputs, 512)
        self.output = nn.Linear(512, outputs, bias=False)
        self.direct = nn.Linear(inputs, outputs, bias=False)

    def forward(self, features: Tensor) -> Tensor:
        hidden = functional.dropout(self.hidden(features).relu(), self.dropout, self.training)
        outputs: Tensor = self.output(hidden) + self.direct(features)
        return outputs
