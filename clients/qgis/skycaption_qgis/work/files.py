"""The files that the plugin reads and writes."""

from __future__ import annotations

import json
from pathlib import Path

from qgis.PyQt.QtCore import QIODevice, QSaveFile

from ..errors import PluginError
from ..server.api import Json

_MOST_BYTES = 64 * 2**20


def read_finder(path: Path) -> Json:
    """Whether it is a good one is for the server to say."""
    try:
        with path.open("rb") as file:
            return dict(json.loads(file.read(_MOST_BYTES)))
    except OSError as error:
        raise PluginError(f"{path} cannot be read ({error.strerror}). Choose another file.") from None
    except (ValueError, TypeError, RecursionError):
        raise PluginError(
            f"{path.name} is not a whole finder. Choose a file from the panel or 'skycaption teach'."
        ) from None


def write_file(path: Path, content: bytes) -> None:
    """An earlier file stays whole until the new one is."""
    file = QSaveFile(str(path))
    if not (file.open(QIODevice.OpenModeFlag.WriteOnly) and file.write(content) == len(content) and file.commit()):
        raise PluginError(f"{path} cannot be written ({file.errorString()}). Choose another place.")


def file_stem(title: str) -> str:
    return "".join(each if each.isalnum() else "_" for each in title[:60])
