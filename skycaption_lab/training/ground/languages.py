"""Learning how the backbone's vectors of foreign phrases differ from those of the same phrases in English."""

from importlib.resources import files

import numpy as np
from sklearn.linear_model import LogisticRegression

from skycaption.model import Part
from skycaption.model.ground import Ground
from skycaption.model.linalg import unit
from skycaption_lab.training.ground.axes import EmbedTexts, prompted

_AXES = 5
_HUB_NEIGHBOURS = 24


def learn_languages(ground: Ground, embed_texts: EmbedTexts) -> Part:
    """languages.tsv is model-written. It has a phrase on each row, first in English."""
    _, *rows = files(__package__).joinpath("languages.tsv").read_text(encoding="utf-8").splitlines()
    phrases = [phrase for row in rows for phrase in row.split("\t")]
    vectors = embed_texts(prompted(ground.config, phrases)).reshape(len(rows), len(phrases) // len(rows), -1)
    english, foreign = np.concatenate([vectors[:, 0], ground.glossary]), np.concatenate(vectors[:, 1:])
    is_foreign = np.arange(len(foreign) + len(english)) < len(foreign)
    told = LogisticRegression(C=100, class_weight="balanced", max_iter=1000).fit(
        np.vstack([foreign, english]), is_foreign
    )
    axes = np.linalg.svd(np.concatenate(vectors[:, 1:] - vectors[:, :1]), full_matrices=False)[2][:_AXES]
    ours, theirs = (unit(each - each @ axes.T @ axes) for each in map(ground.centred, (ground.glossary, foreign)))
    # Some phrases are near every foreign one, and would be taken for its translation.
    hubs = np.sort(theirs @ ours.T, axis=0)[-_HUB_NEIGHBOURS:].mean(0)
    arrays = {"weight": told.coef_[0], "bias": told.intercept_, "axes": axes, "hubs": hubs - hubs.mean()}
    return Part(arrays={f"languages.{name}": array.astype(np.float32) for name, array in arrays.items()})
