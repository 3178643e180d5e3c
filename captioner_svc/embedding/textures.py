"""The inputs of the trained networks: a picture's vector, followed by the main axes of its texture."""

from dataclasses import replace

import numpy as np
import torch
from torch import Tensor

from captioner_svc.embedding.batches import Batch
from skycaption.model import Part
from skycaption.model.linalg import Matrix
from skycaption.model.training_data import CaptionedImages, Embeddings

_AXES = 192
_BLUR_AXES = 8
_PICTURES_PER_BLUR_AXIS = 16
_VARIANCE_BESIDE_VECTOR = 1.5


def learn_reducer(embeddings: Embeddings, blurring: Matrix) -> Part:
    """Empty if there are no textures. `blurring` is how some of the textures change when their pictures lose detail.

    The main axes of that change are left out. The networks would otherwise tell data sets apart by their sharpness, and
    give a soft picture the subjects of the softest set.
    """
    if not embeddings.textures.size:
        return Part()
    centre, deviations = embeddings.textures.mean(0), embeddings.textures.std(0)
    # A channel that hardly varies holds mostly rounding, and must not be blown up.
    deviations = deviations + 0.05 * deviations.mean() + 1e-4
    standard = (embeddings.textures - centre) / deviations
    blur = np.linalg.svd(blurring / deviations, full_matrices=False)[2][
        : min(_BLUR_AXES, len(blurring) // _PICTURES_PER_BLUR_AXIS)
    ]
    standard -= standard @ blur.T @ blur
    axes = torch.svd_lowrank(torch.from_numpy(standard), min(_AXES + 32, *standard.shape), niter=3)[2][
        :, :_AXES
    ].numpy()
    axes = axes - blur.T @ (blur @ axes)
    scale = (_VARIANCE_BESIDE_VECTOR * embeddings.vectors.var(0).sum() / ((standard @ axes).var(0).sum() + 1e-6)) ** 0.5
    projection = (scale * axes / deviations[:, None]).astype(np.float16)
    return Part(arrays={"textures.centre": centre, "textures.projection": projection})


class TextureReducer:
    def __init__(self, part: Part, device: torch.device | None = None) -> None:
        # In float64, so that a picture's inputs do not depend on its place in a batch.
        weights = part.under("textures")
        self._weights = {name: torch.tensor(array, device=device).double() for name, array in weights.items()}

    def of(self, batch: Batch) -> Tensor:
        if not self._weights:
            return batch.vectors
        reduced = (batch.textures - self._weights["centre"]) @ self._weights["projection"]
        return torch.cat([batch.vectors, reduced], dim=1).float()

    def inputs(self, embeddings: Embeddings) -> Matrix:
        return self.of(Batch.of(replace(embeddings, cells=()))).numpy()

    def examples(self, examples: CaptionedImages) -> CaptionedImages:
        """The same examples, with the inputs in place of the vectors."""
        return CaptionedImages(Embeddings.of_vectors(self.inputs(examples.embeddings)), examples.captions)
