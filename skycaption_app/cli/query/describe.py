"""`skycaption describe`"""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from skycaption.client import setups
from skycaption.client.setups import Setup
from skycaption_app.cli import options
from skycaption_app.export.outputs import spare_inputs
from skycaption_app.terminal import SOME_SKIPPED, plain, print_json, say, warn

if TYPE_CHECKING:
    from skycaption import PhotoDescription

_MOST_DRAWN = 36


def describe(
    context: typer.Context,
    files: Annotated[list[str], typer.Argument(metavar="FILE...", help="Photos or URLs.")],
    pages: Annotated[
        Path | None,
        typer.Option(metavar="DIR", exists=True, file_okay=False, help="Take a sentence from these saved pages."),
    ] = None,
    provider: Annotated[
        str | None,
        typer.Option(
            metavar="NAME",
            help="Take a sentence from pages that this finds: local, commons (is sent the objects' labels) or "
            "vision (is sent the photo).",
        ),
    ] = None,
    setup: Annotated[
        Setup,
        typer.Option(
            case_sensitive=False,
            metavar="NAME",
            help="Ours, or one of the paper's: G, GP, R, GR, GRS, GPR or GPRS.",
        ),
    ] = Setup.DEFAULT,
    max_pages: Annotated[
        int | None, typer.Option("--max-pages", "-F", min=1, max=setups.MOST_PAGES, metavar="N", help="Pages to read.")
    ] = None,
    top_words: Annotated[
        int | None,
        typer.Option(
            "--top-words",
            "-W",
            min=1,
            max=setups.MOST_TOP_WORDS,
            metavar="N",
            help="Words by which the paper picks a page.",
        ),
    ] = None,
    min_score: Annotated[
        float, typer.Option(min=setups.LOWEST_SCORE, max=1, metavar="X", help="Leave out objects that score less.")
    ] = setups.DEFAULT_MIN_SCORE,
    draw: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Draw the boxes and relations in this .png or .jpg file.")
    ] = None,
    archive: options.Archive = None,
    server: options.Server = None,
    model: options.Model = None,
    output: options.OutputFormat = options.Format.TABLE,
) -> None:
    """Describe ordinary photos by their objects, or by a sentence from pages with similar images."""
    address = options.chosen_server(context, archive, server)
    if pages and (address or provider not in (None, "local")):
        advice = "A server has its own pages: use --provider local." if address else "Give it or --provider, not both."
        raise typer.BadParameter(advice, param_hint="--pages")
    provider = "local" if pages else provider
    _check_setup(setup, provider, max_pages, top_words)
    if draw:
        _check_drawing(draw, files, pages)

    from skycaption.client.client import Client
    from skycaption.client.queries import shown_name
    from skycaption.errors import NotFoundError, UnreadableImageError

    described: list[tuple[str, PhotoDescription]] = []
    skipped: list[dict[str, Any]] = []
    with Client(address) if address else Client.local(archive, model=model, pages=pages) as client:
        for file in files:
            try:
                description = client.describe(
                    file, provider=provider, setup=setup, max_pages=max_pages, top_words=top_words, min_score=min_score
                )
            except (UnreadableImageError, NotFoundError) as error:
                skipped.append({"source": shown_name(file), "reason": str(error)})
                warn(str(error))
                continue
            described.append((file, description))
            if output is options.Format.TABLE:
                _show(shown_name(file), description)
    if output is options.Format.JSON:
        rows = [{"source": shown_name(file), **description.as_json()} for file, description in described]
        print_json({"descriptions": rows, "skipped": skipped})
    if draw and described:
        from skycaption_app.export.pictures.boxes import save_drawing

        save_drawing(described, draw)
        say(f"Drew the objects in {draw}")
    if skipped:
        raise typer.Exit(SOME_SKIPPED if described else 1)


def _check_setup(setup: Setup, provider: str | None, max_pages: int | None, top_words: int | None) -> None:
    if setup.needs_pages and not provider:
        raise typer.BadParameter(f"{setup} needs pages. Add --pages DIR or --provider NAME.", param_hint="--setup")
    if max_pages and not provider:
        raise typer.BadParameter("It needs --pages DIR or --provider NAME.", param_hint="--max-pages")
    if top_words and not setup.needs_pages:
        raise typer.BadParameter("Only the paper's retrieval uses it. Add --setup GR.", param_hint="--top-words")


def _check_drawing(draw: Path, files: list[str], pages: Path | None) -> None:
    if draw.suffix.lower() not in (".png", ".jpg", ".jpeg"):
        raise typer.BadParameter("Name a .png or .jpg file.", param_hint="--draw")
    if len(files) > _MOST_DRAWN:
        raise typer.BadParameter(f"It draws at most {_MOST_DRAWN} photos. Name fewer.", param_hint="--draw")
    is_saved = pages and draw.is_file() and draw.resolve().is_relative_to(pages.resolve())
    spare_inputs(draw, [*files, draw if is_saved else None], "--draw")


def _show(name: str, description: "PhotoDescription") -> None:
    typer.echo(f"{typer.style(plain(name), bold=True)}  {plain(description.text)}")
    if description.page:
        typer.secho(f"  from {plain(description.page)}", dim=True)
    for page in description.skipped_pages:
        say(f"  Skipped {page.page}: {page.reason}.")
    for note in description.notes:
        warn(f"  {note}")
    if not description.objects and not description.page:
        say("  The detector knows 80 everyday things. For a view from above, use 'skycaption caption'.")
