"""Learns to read a finder's marks in the stored cells.

That serves `changes` and the first look. Objects and areas are the detector's to find.
"""

from collections.abc import Sequence

import numpy as np

from encoder_svc.things.regression import Regression
from skycaption.common.v1.things_pb2 import Lesson
from skycaption.model.config import FindingConfig
from skycaption.values import CELL_WIDTH, Description, Vector


def learn(
    lessons: Sequence[Lesson],
    pictures: Sequence[Description],
    background: Sequence[Description],
    words: Vector | None,
    config: FindingConfig,
    *,
    extended: bool,
) -> Vector:
    """`background` is a sample of the archive's other tiles, and `words` has a weight for each code of a cell."""
    own = {each.cells.codes.tobytes() for each in pictures if each.cells}
    others = [each for each in background if each.cells and each.cells.codes.tobytes() not in own]
    yes, no = (sum(mark.yes is kind for each in lessons for mark in each.marks) for kind in (True, False))
    start = np.zeros(CELL_WIDTH, np.float32) if words is None else config.words_share * words
    seen, unseen = ([each.cells.codes.astype(np.float32) for each in some if each.cells] for some in (pictures, others))
    # The more marks there are, the further they are trusted.
    return Regression(lessons, seen, unseen, extended=extended).fit(
        start, config.pull / (1 + min(yes, 2 * no) / 2), config
    )
