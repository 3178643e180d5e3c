"""Showing the stages of training and evaluation: a bar in a terminal, and a line now and then in a log."""

import time
from collections.abc import Iterator
from contextlib import contextmanager

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeRemainingColumn

from skycaption.model.progress import Report, Stages

_LOG_SECONDS = 20
_WORTH_TELLING_SECONDS = 3


@contextmanager
def shown_stages() -> Iterator[Stages]:
    console = Console(stderr=True, markup=False, highlight=False, soft_wrap=True)
    columns = (TextColumn("{task.description}"), BarColumn(), MofNCompleteColumn(), TimeRemainingColumn())
    bars = Progress(*columns, TextColumn("{task.fields[note]}"), console=console, transient=True)

    def stage(name: str) -> Report:
        task = bars.add_task(name, total=None, note="")
        started = logged = time.monotonic()

        def report(done: int, total: int, note: str) -> None:
            nonlocal logged
            now, remark = time.monotonic(), f", {note}" if note else ""
            bars.update(task, completed=done, total=total, note=note, visible=done < total)
            if done == total and (note or now - started >= _WORTH_TELLING_SECONDS):
                console.print(f"{name}: done in {now - started:.0f} s{remark}")
            elif not console.is_terminal and now - logged >= _LOG_SECONDS:
                logged = now
                console.print(f"{name}: {done:,}/{total:,}{remark}")

        return report

    if console.is_terminal:
        with bars:
            yield stage
    else:
        yield stage
