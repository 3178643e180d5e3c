"""What to ask: for the labelled classes, and for things that are not there."""

import re
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from skycaption.errors import InvalidInputError
from skycaption.layers.tables import field_name, json_values
from skycaption.rpc import checks
from skycaption.text.decoding import read_text
from skycaption.text.tokeniser import tokenise

ABSENT = Path(__file__).with_name("absent.txt")
"""Twenty things that are rare from the air, twelve that are never seen from it, and eight that are not things."""

CLASS_NAMES = "class names"


@dataclass(frozen=True, slots=True)
class Wording:
    """A query whose right answers are the objects of these classes. Each `kind` is reported apart."""

    text: str
    kind: str
    classes: frozenset[str]


def class_names(classes: Iterable[str]) -> list[Wording]:
    """With "storage_tank" and "StorageTank" read as two words."""
    return [
        Wording(re.sub(r"(?<=[a-z])(?=[A-Z])|[_-]+", " ", name).lower().strip(), CLASS_NAMES, frozenset([name]))
        for name in sorted(classes)
    ]


def named_class(name: str, classes: Collection[str]) -> str:
    """The class as the labels spell it."""
    for known in classes:
        if field_name(known) == field_name(name):
            return known
    raise InvalidInputError(f"no object is labelled {name!r}. The classes are: {', '.join(sorted(classes))}.")


def read_wordings(path: Path, classes: Collection[str]) -> list[Wording]:
    """From JSON Lines with `query`, `classes` and, to report them apart, `kind`."""
    text, wordings = read_text(path), []
    try:
        for place, entry in json_values(text):
            try:
                wordings.append(_wording(entry, classes))
            except InvalidInputError as error:
                raise InvalidInputError(f"{place}: {error}") from None
    except InvalidInputError as error:
        raise InvalidInputError(f"{path}, {error}") from None
    if not wordings:
        raise InvalidInputError(f"{path} is empty. Give a query on each line.")
    return list(dict.fromkeys(wordings))


def _wording(entry: object, classes: Collection[str]) -> Wording:
    match entry:
        case {"query": str(query), "classes": [_, *_] as names, **rest}:
            wanted = frozenset(named_class(str(name), classes) for name in names)
            return Wording(checks.sentence(query, "query"), str(rest.get("kind") or "other wordings"), wanted)
    raise InvalidInputError('expected {"query": "bateau", "classes": ["ship"], "kind": "French"} or the like.')


def read_absent(path: Path, present: Sequence[Wording]) -> list[str]:
    """The file's lines, but for those that name something that is labelled."""
    lines = [line.strip() for line in read_text(path).splitlines() if tokenise(line)]
    if not lines:
        raise InvalidInputError(f"{path} is empty. Give a query on each line.")
    labelled = [_stems(wording.text) for wording in present]
    return [
        checks.sentence(line, f"query in {path}")
        for line in dict.fromkeys(lines)
        if not any(words <= _stems(line) or words >= _stems(line) for words in labelled)
    ]


def _stems(text: str) -> set[str]:
    """The same for a singular and its plural. To join too many words only costs an absent query."""
    return {re.sub(r"(?<=..)(ie|[eys])+$", "", word) for word in tokenise(text) if word not in ("a", "an", "the")}
