"""Secrets, from the environment or from the files that it names."""

import os
from pathlib import Path

from skycaption.errors import InvalidInputError


def secret(name: str) -> str | None:
    """SKYCAPTION_<NAME>, or the content of the file that SKYCAPTION_<NAME>_FILE names."""
    variable = f"SKYCAPTION_{name.upper()}"
    if value := os.environ.get(variable, "").strip():
        return value
    if not (path := os.environ.get(f"{variable}_FILE")):
        return None
    # An empty file is a mistake. Going on as if no secret were set could open a server to the wrong people.
    if not (value := read_file(path, f"{variable}_FILE").decode("utf-8-sig", errors="replace").strip()):
        raise InvalidInputError(f"{variable}_FILE names {path}, which is empty. Put the secret in it.")
    return value


def read_file(path: str | Path, setting: str) -> bytes:
    try:
        return Path(path).read_bytes()
    except OSError as error:
        raise InvalidInputError(f"{setting} names {path}, which cannot be read: {error.strerror}.") from None
