"""A model's way of comparing and naming cells, as rows that the matcher can apply to their stored codes."""

import math

import numpy as np

from encoder_svc.contrast.metric import Metric, name_of
from skycaption.common.v1.changes_pb2 import Contrast
from skycaption.errors import ModelError
from skycaption.model import ModelFolder
from skycaption.model.ground import Ground
from skycaption.rpc import wire
from skycaption.values import CELL_WIDTH

# With nothing learnt: the first of the model's axes, and an even chance where two cells are 70 degrees apart.
_PLAIN_AXES, _PLAIN_SLOPE, _PLAIN_EVEN = 32, 5.0, 0.57
# A caption names a thing by its cell and its tile together. Here the tile is taken to give this little.
_TILE_ODDS = -4.4


def contrast_of(folder: ModelFolder) -> Contrast:
    part = folder.part("captioner")
    if not (ground := Ground.of(folder.config.ground, part)):
        raise ModelError(f"The model '{folder.name}' keeps no cells, so it cannot compare dates. Use today's model.")
    metric, cover, things = Metric.load(), part.under("cover"), ground.rows("things")
    if metric.backbone == name_of(folder.config.backbone):
        axes = metric.axes.T @ ground.axes
        contrast = Contrast(learnt=True, apart=metric.apart, size=metric.size, bias=metric.bias)
    else:
        axes = np.eye(_PLAIN_AXES, CELL_WIDTH - 1)
        contrast = Contrast(apart=_PLAIN_SLOPE, size=-_PLAIN_SLOPE, bias=-_PLAIN_SLOPE * math.log(_PLAIN_EVEN))
    contrast.axes = wire.pack_vector(np.pad(axes * ground.steps[:-1], ((0, 0), (0, 2))))
    (vectors, offsets), naming = ground.cell_queries(ground.glossary[things]), ground.config.captions.naming
    contrast.things = wire.pack_vector(
        np.column_stack([naming.cell * vectors, naming.cell * offsets + naming.bias + _TILE_ODDS])
    )
    contrast.thing_names.extend(ground.phrases[row] for row in things)
    contrast.cover = wire.pack_vector(np.column_stack([cover["weight"], cover["bias"]]))
    contrast.cover_names.extend(part.lists["cover"][kind] for kind in cover["kinds"].argmax(1))
    return contrast
