"""Queries whose right answers are the pictures of certain classes."""

import re
from collections.abc import Sequence
from pathlib import Path

from skycaption.errors import InvalidInputError
from skycaption.layers.tables import json_values
from skycaption.text.decoding import read_text
from skycaption.text.tokeniser import tokenise
from skycaption_lab.data.collection import Sample
from skycaption_lab.evaluation.details import JudgedQuery


def class_name_queries(samples: Sequence[Sample]) -> list[JudgedQuery]:
    """Each class's own name, with "DenseResidential" read as two words."""
    names = sorted({name for sample in samples if tokenise(name := sample.record.category or "")})
    return [
        JudgedQuery(re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name), "class names", _of(samples, [name])) for name in names
    ]


def read_class_queries(path: Path, samples: Sequence[Sample]) -> list[JudgedQuery]:
    """From JSON Lines with `query`, `classes` and, to report them apart, `kind`."""
    text, queries = read_text(path), []
    try:
        for place, entry in json_values(text):
            match entry:
                case {"query": str(query), "classes": list(classes)} if tokenise(query):
                    if not (relevant := _of(samples, [str(name) for name in classes])):
                        raise InvalidInputError(f"{place}: no scored image has a class in {classes}. Check the names.")
                    queries.append(JudgedQuery(query, str(entry.get("kind", "all")), relevant))
                case _:
                    raise InvalidInputError(f'{place}: expected {{"query": "boats", "classes": ["Port"]}} or the like.')
    except InvalidInputError as error:
        raise InvalidInputError(f"{path}, {error}") from None
    if not queries:
        raise InvalidInputError(f"{path} is empty. Give a query on each line.")
    return queries


def _of(samples: Sequence[Sample], classes: Sequence[str]) -> frozenset[int]:
    wanted = {name.casefold() for name in classes}
    return frozenset(row for row, sample in enumerate(samples) if (sample.record.category or "").casefold() in wanted)
