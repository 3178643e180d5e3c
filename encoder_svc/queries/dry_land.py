"""Plants must be on dry land. The backbone sees a forest in weed under water, and the cover probe knows better."""

import numpy as np

from skycaption.model import Part
from skycaption.model.config import DryLandConfig
from skycaption.model.ground import Ground
from skycaption.values import Feedback, Query, Role, Vector


class DryLand:
    """`captioner` is the part of the model that has the probe."""

    def __init__(self, config: DryLandConfig, ground: Ground, captioner: Part) -> None:
        self._config, self._ground = config, ground
        self._names = ground.centred(ground.glossary)[ground.names_for(config.kinds).any(1)]
        self._kinds = ground.centred(ground.glossary[[ground.phrases.index(kind) for kind in config.kinds]])
        probe, kinds = captioner.under("cover"), captioner.lists["cover"]
        rows = np.column_stack([probe["weight"], probe["bias"]])[probe["kinds"].argmax(0)]
        plants = rows[[kinds.index(kind) for kind in config.kinds]]
        self._odds = config.slope * (plants - rows[kinds.index("water")])

    def needed_by(self, sentence: Vector, width: int) -> tuple[Feedback, ...]:
        """For a sentence that names plants: the log-odds that an item, of that width, has a key cell of their kind."""
        centred = self._ground.centred(sentence)
        if (self._names @ centred).max(initial=-1) < self._config.alike:
            return ()
        # Weed looks more like grass than like trees, so a mean of the kinds would tell it from woods less well.
        odds = self._odds[(self._kinds @ centred).argmax()]
        offset = float(odds[-1]) + self._config.bias
        query = Query(None, {}, np.zeros(width, np.float32), 0.0, cell_vector=odds[:-1], offset=offset)
        return (Feedback(Role.DRY_LAND, query, 1.0),)
