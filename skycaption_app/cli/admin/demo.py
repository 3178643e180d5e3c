"""`skycaption demo`"""

import hashlib
import os
import shlex
import sys
from collections import Counter
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from skycaption.captions import CaptionKind
from skycaption.errors import NotFoundError
from skycaption_app.cli.admin.index import summary
from skycaption_app.export import results
from skycaption_app.terminal import say

if TYPE_CHECKING:
    from skycaption import Hits, Things

_MOST_IMAGES = 100
_HITS = 3
_DRAWN_THING = "airplane"
_DRAWN_QUERY = "boats moored in a harbour"


def demo(
    folder: Annotated[Path | None, typer.Argument(help="Your own images. [default: drawn scenes]")] = None,
    open_page: Annotated[
        bool | None, typer.Option("--open/--no-open", help="Then open the web page. [default: ask, in a terminal]")
    ] = None,
    tutorial: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="Only draw the tutorial's orthophotos and parcels, in this folder."),
    ] = None,
) -> None:
    """Try it out: index a few images into an archive of their own, find and search, and open the web page."""
    if not tutorial:
        _try_out(folder, open_page)
        return
    if folder or open_page:
        raise typer.BadParameter("It only draws files. Leave out the other arguments.", param_hint="--tutorial")
    from skycaption_app.demo.neighbourhood import draw_neighbourhood

    draw_neighbourhood(tutorial)
    say(f"Drew four orthophotos and their parcels in {tutorial}. They are not real imagery.")


def _try_out(folder: Path | None, open_page: bool | None) -> None:
    from skycaption.client.client import Client
    from skycaption.runtime.home import demo_folder
    from skycaption_app.cli.progress import IndexProgress

    name = hashlib.sha256(os.fsencode(folder.resolve())).hexdigest()[:8] if folder else "drawn"
    archive = demo_folder() / f"archive-{name}"
    images = _sample(folder) if folder else _drawn(demo_folder() / "scenes")
    with Client.local(archive) as client:
        with IndexProgress() as progress:
            say(summary(client.index(images, progress=progress)))
        items = list(client.items())
        if not items:
            raise NotFoundError(f"No image in {folder} could be read. Name another folder, or none for drawn scenes.")
        things = Counter(each.text for item in items for each in item.captions if each.kind is CaptionKind.THING)
        for name in [each for each, _ in things.most_common(1)] if folder else [_DRAWN_THING]:
            _show_things(name, client.find(name))
        # In someone's own imagery, the commonest caption is something that is surely there.
        text = Counter(item.caption for item in items).most_common(1)[0][0] if folder else _DRAWN_QUERY
        _show(["search", text], client.search(text, k=_HITS))
        example = items[0]
        arguments = ["--image", example.source] if example.whole else ["--like", example.id]
        _show(["search", *arguments], client.search(image=example.source if example.whole else example, k=_HITS))
    here = f"--archive {shlex.quote(str(archive))}"
    say()
    say("Try next:")
    say(f"  skycaption find airplane --sheet planes.png {here}")
    say(f"  skycaption search 'a sandy beach' --sheet hits.png {here}")
    say(f"  skycaption serve --open {here}")
    say("  skycaption index YOUR_FOLDER && skycaption search 'what you are looking for'")
    if open_page is None and sys.stdin and sys.stdin.isatty() and sys.stderr.isatty():
        open_page = typer.confirm("\nSearch these images in your browser now?", default=True, err=True)
    if open_page:
        _serve(archive)


def _serve(archive: Path) -> None:
    from skycaption_app.launcher.serving import Listening, serve

    say("Starting the page. Stop it with Ctrl-C.")
    # Any free port, as the user's own server may have the usual one.
    serve(Listening(None, "127.0.0.1:0", open_browser=True), say, archive=archive)


def _drawn(folder: Path) -> list[str]:
    from skycaption_app.demo import draw_scenes

    paths = draw_scenes(folder)
    say(f"These {len(paths)} scenes are drawn by skycaption, and are not real imagery. The models are the real ones.")
    return list(map(str, paths))


def _sample(folder: Path) -> list[str]:
    from skycaption.imagery import Location, find_images

    found = [each.name for each in find_images([str(folder)]) if isinstance(each, Location)]
    if len(found) <= _MOST_IMAGES:
        return [str(folder)]
    say(f"To be quick, this takes {_MOST_IMAGES} of the {len(found):,} images. 'skycaption index' takes them all.")
    return [found[position * len(found) // _MOST_IMAGES] for position in range(_MOST_IMAGES)]


def _show_things(name: str, things: "Things") -> None:
    from skycaption_app.export.things import rows_of, thing_line
    from skycaption_app.export.things import summary as things_summary

    typer.secho(f"\n$ skycaption {shlex.join(['find', name])}", bold=True)
    results.write_rows(rows_of(things[:_HITS]), "things", results.RowFormat.TABLE, None, line=thing_line)
    typer.echo(("    ...\n" if len(things) > _HITS else "") + things_summary(things))


def _show(arguments: list[str], hits: "Hits") -> None:
    typer.secho(f"\n$ skycaption {shlex.join(arguments)}", bold=True)
    rows = ({"rank": rank, **hit.to_json()} for rank, hit in enumerate(hits, 1))
    results.write_rows(rows, "hits", results.RowFormat.TABLE, None)
