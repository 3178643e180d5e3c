"""The entry point: the list of commands, and how they end."""

import atexit
import gc
import logging
import os
import sys
import threading
from contextlib import suppress
from typing import Annotated, NoReturn

import typer

from skycaption.errors import SkycaptionError, disk_errors
from skycaption.imagery.types import ChoiceError
from skycaption.runtime.exhaustion import exhaustion, require_threads
from skycaption_app.cli.admin import demo, index, maintain, manage, serve
from skycaption_app.cli.lab import evaluate, train, train_areas, train_detector
from skycaption_app.cli.query import caption, changes, describe, find, search, teach
from skycaption_app.terminal import INTERRUPTED, warn

app = typer.Typer(
    help="Search your aerial, drone and satellite imagery with a sentence or an example image.",
    no_args_is_help=True,
    add_completion=False,
    # Rich's help and tracebacks are slow to import.
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
)
for command in (
    index.index,
    search.search,
    find.find,
    teach.teach,
    changes.changes,
    caption.caption,
    describe.describe,
    manage.status,
    manage.remove,
    manage.export,
    serve.serve,
    demo.demo,
    maintain.backup,
    maintain.restore,
    maintain.migrate,
    train.train,
    train_detector.train_detector,
    train_areas.train_areas,
    evaluate.evaluate,
):
    app.command()(command)


def _show_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        typer.echo(f"skycaption {version('skycaption')}")
        raise typer.Exit


@app.callback()
def _options(
    _: Annotated[
        bool, typer.Option("--version", help="Show the version.", callback=_show_version, is_eager=True)
    ] = False,
) -> None:
    logging.basicConfig(format="%(message)s")
    require_threads()
    os.environ.setdefault("GRPC_VERBOSITY", "NONE")
    # Math libraries read this once, as they load, and otherwise ignore a container's CPU limit.
    if threads := os.environ.get("SKYCAPTION_THREADS"):
        os.environ["OMP_NUM_THREADS"] = os.environ["MKL_NUM_THREADS"] = os.environ["OPENBLAS_NUM_THREADS"] = threads


def main() -> None:
    # By default the collector walks the libraries' objects again and again as they load, and once more at exit.
    gc.set_threshold(50_000)
    atexit.register(gc.freeze)
    threading.excepthook = _thread_failed
    try:
        with disk_errors():
            app(prog_name="skycaption")
    except SystemExit as end:
        if end.code == INTERRUPTED:
            # The archive is closed by now, but Python would wait for a thread that may be downloading a model.
            _end_now(INTERRUPTED)
        raise
    except UnicodeEncodeError:
        warn("Error: An argument or a result is not valid in this terminal's encoding. Use a UTF-8 locale.")
        sys.exit(1)
    except Exception as error:
        _end_if_exhausted(error)
        if not isinstance(error, SkycaptionError):
            raise
        for line in f"Error: {error}".split("\n") if isinstance(error, ChoiceError) else [f"Error: {error}"]:
            warn(line)
        sys.exit(1)


def _thread_failed(failure: threading.ExceptHookArgs) -> None:
    _end_if_exhausted(failure.exc_value)
    threading.__excepthook__(failure)


def _end_if_exhausted(error: BaseException | None) -> None:
    """An orderly end would wait for threads that have died or never started. The archive is safe without one."""
    if exhausted := exhaustion(error):
        warn(f"Error: {exhausted}")
        _end_now(1)


def _end_now(status: int) -> NoReturn:
    with suppress(OSError):
        sys.stdout.flush()
    os._exit(status)
