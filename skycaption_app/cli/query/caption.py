"""`skycaption caption`"""

from dataclasses import asdict
from typing import Annotated, Any

import typer

from skycaption_app.cli import options
from skycaption_app.terminal import SOME_SKIPPED, plain, print_json, warn


def caption(
    context: typer.Context,
    files: Annotated[list[str], typer.Argument(metavar="FILE...", help="Images or URLs.")],
    bands: options.Bands = None,
    archive: options.Archive = None,
    server: options.Server = None,
    model: options.Model = None,
    output: options.OutputFormat = options.Format.TABLE,
) -> None:
    """Say what images show, without storing them."""
    from skycaption.client.queries import Crop, shown_name
    from skycaption.errors import NotFoundError, UnreadableImageError

    described: list[dict[str, Any]] = []
    skipped = []
    with options.connect(context, archive, server, model, existing=False) as client:
        for file in files:
            name = shown_name(file)
            try:
                captions = client.caption(Crop(file, bands=bands))
            except (UnreadableImageError, NotFoundError) as error:
                skipped.append({"source": name, "reason": str(error)})
                warn(str(error))
                continue
            best = captions[0]
            shown = {"source": name, "caption": best.text, "confidence": best.confidence, "unsure": best.unsure}
            described.append(shown | {"captions": [asdict(each) for each in captions]})
            if output is options.Format.TABLE:
                typer.echo(f"{typer.style(plain(name), bold=True)}  {best.text}{'  (unsure)' if best.unsure else ''}")
    if output is options.Format.JSON:
        print_json({"captions": described, "skipped": skipped})
    if skipped:
        raise typer.Exit(SOME_SKIPPED if described else 1)
