"""The glossary's vectors, and the axes that cells are stored on."""

import tomllib
from collections.abc import Callable, Sequence
from importlib.resources import files
from typing import TypeAlias

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from captioner_svc.embedding.cells import CellCoder, blurred
from skycaption.model import Part
from skycaption.model.config import GroundConfig
from skycaption.model.ground import Ground
from skycaption.model.linalg import Matrix
from skycaption.text.tokeniser import as_spoken
from skycaption.values import CELL_WIDTH

EmbedTexts: TypeAlias = Callable[[Sequence[str]], Matrix]

# Room for what the axes' own pictures lacked.
_HEADROOM = 1.25


def prompted(config: GroundConfig, phrases: Sequence[str]) -> list[str]:
    """As a query for each phrase is put to the backbone."""
    return [config.prompt.format(as_spoken(phrase)) for phrase in phrases]


def learn_axes(config: GroundConfig, cells: Tensor, embed_texts: EmbedTexts) -> Ground:
    """`cells` are the backbone's, of pictures of as many kinds as there are to be had."""
    sections = tomllib.loads(files(__package__).joinpath("glossary.toml").read_text(encoding="utf-8"))
    phrases = [phrase for section in sections.values() for phrase in section]
    bare = [phrase.removeprefix("a ").removeprefix("an ") for phrase in phrases]
    lists = {"ground.glossary": phrases} | {f"ground.{name}": section for name, section in sections.items()}

    batches = cells.split(64)
    # Every other cell is enough, as neighbours are blurred into each other.
    sample = torch.cat(
        [blurred(functional.normalize(each.float(), dim=-1), config.blur)[:, ::2, ::2] for each in batches]
    )
    sample = sample.flatten(0, 2)
    axes = torch.linalg.eigh(torch.cov(sample.T))[1].flip(1)[:, : CELL_WIDTH - 1]
    arrays = {
        "ground.glossary": embed_texts(prompted(config, bare)).astype(np.float16),
        "ground.axes": functional.pad(axes, (0, CELL_WIDTH - 1 - axes.shape[1])).half().numpy(),
        "ground.mean_cell": sample.mean(0).numpy(),
    }
    unscaled = {"ground.centre": np.zeros(CELL_WIDTH, np.float32), "ground.steps": np.ones(CELL_WIDTH, np.float32)}
    coder = CellCoder(Ground(config, Part(lists, arrays | unscaled)), torch.device("cpu"))
    values = torch.cat([coder.values(each.float()) for each in batches]).flatten(0, 2).numpy()
    centre = np.append(arrays["ground.mean_cell"] @ arrays["ground.axes"], values[:, -1].mean())
    steps = (_HEADROOM * np.abs(values - centre).max(0) / 127).clip(1e-9)
    return Ground(config, Part(lists, arrays | {"ground.centre": centre, "ground.steps": steps}))
