"""`skycaption evaluate --judge`, and `evaluate` on the judgments that it wrote."""

import secrets
import signal
import sys
import threading
from contextlib import suppress
from pathlib import Path
from typing import Annotated

import typer

from skycaption.errors import InvalidInputError
from skycaption_app.cli.options import Format
from skycaption_app.terminal import counted, plain, print_json, say

Judge = Annotated[bool, typer.Option("--judge", help="DATA is a folder of saved results: open a page to judge them.")]


def is_judgments(path: Path) -> bool:
    return path.name.endswith("judgments.jsonl")


def judge(folder: Path, seed: int, output: Format) -> None:
    """Serves the page until Ctrl-C or SIGTERM, and then sums up."""
    from gateway.web.routes.signing_in import Links
    from gateway.web.server import listen, running
    from skycaption.rpc.access import Access
    from skycaption_lab.judging.app import create_app
    from skycaption_lab.judging.judgments import FILE_NAME
    from skycaption_lab.judging.panel import Panel
    from skycaption_lab.judging.study import read_study

    questions, log = read_study(folder), folder / FILE_NAME
    token = secrets.token_urlsafe(32)
    links = Links(token)
    app = create_app(Panel(questions, log, seed, folder), Access((token,)), links)
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    # Not the search page's port, where this token would take the place of that page's.
    with suppress(KeyboardInterrupt), listen("127.0.0.1:0") as listener, running(app, listener) as url:
        say(f"{counted(len(questions), 'question')}. Each answer is saved in {log}. Ctrl-C stops and sums up.")
        say(f"Judge in your browser: {links.printed(url)}")
        if sys.stderr.isatty():
            links.open_browser(url)
        threading.Event().wait()
    if log.stat().st_size:
        sum_up(log, output)


def sum_up(log: Path, output: Format) -> None:
    from skycaption_lab.evaluation.tables import as_markdown
    from skycaption_lab.judging.judgments import read_judgments
    from skycaption_lab.judging.standing import distinct, standing
    from skycaption_lab.judging.study import saved_questions
    from skycaption_lab.judging.summary import summarise

    questions = saved_questions(log.parent)
    given = distinct(read_judgments(log), questions)
    judgments = standing(given, questions)
    if outdated := len(given) - len(judgments):
        say(f"Left out: {counted(outdated, 'judgment')} of results that have since been saved anew.")
    if not judgments:
        raise InvalidInputError(
            f"{log} has no judgments to sum up. Make some with 'skycaption evaluate --judge FOLDER'."
        )
    tables = summarise(judgments)
    if output is Format.JSON:
        judges = len({judgment.judge for judgment in judgments})
        print_json({"judgments": len(judgments), "judges": judges, "tables": [table.as_json() for table in tables]})
    else:
        typer.echo("\n".join(map(plain, as_markdown(tables).split("\n"))))
