"""METEOR 1.5 for English (Denkowski and Lavie 2014): the authors' own program, as COCO's evaluation runs it."""

import shutil
from collections.abc import Sequence
from importlib.util import find_spec

from skycaption.errors import SkycaptionError
from skycaption.text.tokeniser import Sentence

MISSING = "METEOR is left out: it needs Java and 'pip install pycocoevalcap'."


def available() -> bool:
    return bool(shutil.which("java") and find_spec("pycocoevalcap"))


def meteor(candidates: Sequence[Sentence], references: Sequence[Sequence[Sentence]]) -> list[float]:
    """Each candidate's score, by exact words, stems, synonyms and paraphrases. Each call starts Java anew."""
    from pycocoevalcap.meteor.meteor import Meteor

    scorer = Meteor()
    try:
        _, scores = scorer.compute_score(
            {row: [" ".join(each) for each in group] for row, group in enumerate(references)},
            {row: [" ".join(each)] for row, each in enumerate(candidates)},
        )
    except (OSError, ValueError):
        # The scorer keeps its lock when it fails, and would wait for it for ever as it is deleted.
        scorer.lock.release()
        raise SkycaptionError("METEOR's Java program stopped. Check that 'java' runs, with 2 GB to spare.") from None
    return list(scores)
