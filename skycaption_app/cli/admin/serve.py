"""`skycaption serve`"""

import logging
from enum import StrEnum
from typing import Annotated, Any

import typer

from skycaption_app.cli import options
from skycaption_app.launcher.roles import Role
from skycaption_app.terminal import say


class LogFormat(StrEnum):
    TEXT = "text"
    JSON = "json"


def _setting(name: str, metavar: str | None, meaning: str) -> Any:
    variable = f"SKYCAPTION_{name.upper().replace('-', '_')}"
    return typer.Option(f"--{name}", metavar=metavar, help=meaning, envvar=variable)


def serve(
    role: Annotated[
        Role | None, typer.Argument(metavar="[SERVICE]", help="captioner, encoder, matcher or gateway.")
    ] = None,
    listen: Annotated[
        str | None,
        _setting(
            "listen", "ADDRESS", "HOST:PORT or unix:PATH. [default: 127.0.0.1:50051, if free; inner: a private socket]"
        ),
    ] = None,
    http: Annotated[
        str | None,
        _setting(
            "http", "HOST:PORT", "The web page and HTTP API, or 'off'. [default: 127.0.0.1:8750; lone gateway: off]"
        ),
    ] = None,
    open_browser: Annotated[bool, _setting("open", None, "Open the page in your browser.")] = False,
    monitor: Annotated[str | None, _setting("monitor", "HOST:PORT", "Open a port for probes and metrics.")] = None,
    no_auth: Annotated[bool, _setting("no-auth", None, "Let anyone who can connect call it.")] = False,
    log_format: Annotated[LogFormat, _setting("log-format", None, "json also logs each call.")] = LogFormat.TEXT,
    captioner: Annotated[str | None, _setting("captioner", "ADDRESS", "For a lone gateway: its captioner.")] = None,
    encoder: Annotated[str | None, _setting("encoder", "ADDRESS", "For a lone gateway: its encoder.")] = None,
    matcher: Annotated[list[str] | None, _setting("matcher", "ADDRESS", "For a lone gateway: once a shard.")] = None,
    shard: Annotated[str | None, _setting("shard", "I/N", "For a lone matcher: its share, from 0.")] = None,
    archive: options.Archive = None,
    model: options.Model = None,
) -> None:
    """Run all four services and the web page, or the one service named, until Ctrl-C or SIGTERM.

    It keeps the models loaded, and your other commands on the same archive use it.
    """
    from skycaption.rpc.logs import log_as_json
    from skycaption_app.launcher import serving

    if role is None and (captioner or encoder or matcher or shard):
        raise typer.BadParameter("Shards and inner addresses are for services that run alone. Name the service.")
    # JSON logs are collected and kept, which is no place for a token.
    listening = serving.Listening(role, listen, monitor, no_auth, http, log_format is LogFormat.TEXT, open_browser)
    if open_browser and not listening.has_page:
        raise typer.BadParameter("There is no page to open. Name no service, and leave --http on.", param_hint="--open")
    if log_format is LogFormat.JSON:
        log_as_json()
    serving.serve(
        listening,
        logging.getLogger("skycaption").info if log_format is LogFormat.JSON else say,
        archive=archive,
        model=model,
        captioner=captioner,
        encoder=encoder,
        matcher=" ".join(matcher or ()) or None,
        shard=shard,
    )
