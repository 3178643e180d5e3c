"""Writing for people. Results go to standard output, and all else to standard error."""

import json
import os
from pathlib import Path
from typing import Any

import typer

SOME_SKIPPED = 3
"""The exit status of a command that was done, but for some of its inputs."""

INTERRUPTED = 130


def plain(text: str) -> str:
    """File names and captions come from outside, and must not move the cursor or change colours."""
    return "".join(char if char.isprintable() else char.encode("unicode_escape").decode() for char in text)


def say(text: str = "") -> None:
    typer.echo(plain(text), err=True)


def warn(text: str) -> None:
    typer.secho(plain(text), err=True, fg="yellow")


def print_json(value: Any) -> None:
    typer.echo(json.dumps(value, indent=2))


def short_path(source: str) -> str:
    """A path from the working folder if that is shorter. Any other name stays as it is."""
    return min(source, os.path.relpath(source), key=len) if Path(source).is_absolute() else source


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def rough_time(seconds: float) -> str:
    if seconds < 50:
        return "under a minute"
    if seconds < 5400:
        return f"about {counted(round(seconds / 60), 'minute')}"
    return f"about {counted(round(seconds / 3600), 'hour')}"
