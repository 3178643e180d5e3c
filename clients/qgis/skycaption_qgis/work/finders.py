"""A finder in the making, and its file, which is the one that `skycaption teach` writes."""

from __future__ import annotations

import json
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

from qgis.PyQt.QtCore import QIODevice, QSaveFile

from ..errors import PluginError
from ..server.api import Api, Json

_MOST_BYTES = 64 * 2**20


class Mark(NamedTuple):
    yes: bool
    longitude: float
    latitude: float


@dataclass(frozen=True)
class Draft:
    """The finder that was loaded, the clicks since, and what the server has made of both.

    All the clicks are taught each time, so that any of them can be taken back.
    """

    name: str = ""
    text: str = ""
    loaded: Json | None = None
    clicks: tuple[Mark, ...] = ()
    taught: Json | None = None
    """None until the clicks are taught."""

    verdict: str = ""

    @classmethod
    def read(cls, path: Path) -> Draft:
        """Whether its format is too new is for the server to say."""
        try:
            with path.open("rb") as file:
                finder = json.loads(file.read(_MOST_BYTES))
            draft = cls(path.stem, finder.get("text", ""), finder, taught=finder)
            is_whole = isinstance(draft.text, str) and draft.answers and all(map(_is_on_earth, draft.marks))
            if is_whole and "skycaption_finder" in finder:
                return draft
        except OSError as error:
            raise PluginError(f"{path} cannot be read ({error.strerror}). Choose another file.") from None
        except (ValueError, TypeError, KeyError, AttributeError, RecursionError):
            pass
        raise PluginError(f"{path.name} is not a whole finder. Choose a file from this panel or 'skycaption teach'.")

    def write(self, path: Path) -> None:
        """An earlier file stays whole until the new one is."""
        file = QSaveFile(str(path))
        content = (json.dumps(self.taught) + "\n").encode()
        if not (file.open(QIODevice.OpenModeFlag.WriteOnly) and file.write(content) == len(content) and file.commit()):
            raise PluginError(f"{path} cannot be written ({file.errorString()}). Choose another place.")

    @property
    def title(self) -> str:
        return self.text or self.name or "marked things"

    @property
    def answers(self) -> list[bool]:
        return [bool(mark.get("yes")) for mark in self._held] + [mark.yes for mark in self._waiting]

    @property
    def marks(self) -> list[Mark]:
        """Those that have a place on the ground."""
        placed = (mark for mark in self._held if "longitude" in mark)
        return [*(Mark(bool(mark.get("yes")), mark["longitude"], mark["latitude"]) for mark in placed), *self._waiting]

    @property
    def _held(self) -> list[Json]:
        return [mark for lesson in (self.taught or self.loaded or {}).get("lessons", ()) for mark in lesson["marks"]]

    @property
    def _waiting(self) -> tuple[Mark, ...]:
        return () if self.taught else self.clicks

    def with_clicks(self, clicks: tuple[Mark, ...]) -> Draft:
        return replace(self, clicks=clicks, taught=None, verdict="")

    def teach(self, api: Api, dates: Json) -> Draft:
        """It blocks. Clicks that lie on no indexed imagery are dropped."""
        marks = [
            {"answer": "yes" if yes else "no", "geometry": {"type": "Point", "coordinates": place}}
            for yes, *place in self.clicks
        ]
        reply = api.call(
            "teach", {"text": self.text, "finder": self.loaded, "marks": marks, "filter": dates, "questions": 0}
        )
        kept = tuple(mark for position, mark in enumerate(self.clicks) if position not in reply["unplaced"])
        return replace(self, clicks=kept, taught=reply["finder"], verdict=_verdict(reply["quality"]))


def _is_on_earth(mark: Mark) -> bool:
    return abs(mark.longitude) <= 180 and abs(mark.latitude) <= 90


def _verdict(quality: Json) -> str:
    if not quality["yes"]:
        return ""
    passed = ", and passed over {passed_over} of {no} no" if quality["no"] else ""
    return ("With each held out, it found {found} of {yes} yes" + passed + ".").format(**quality)
