"""`skycaption search`"""

from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import TYPE_CHECKING, Annotated

import typer

from skycaption import limits
from skycaption.modes import Mode
from skycaption_app.cli import filters, options
from skycaption_app.export import results
from skycaption_app.export.layers import UNNAMED, layer_of
from skycaption_app.export.outputs import Outputs
from skycaption_app.terminal import SOME_SKIPPED, counted, say, warn

if TYPE_CHECKING:
    from skycaption import Filter, Hits, Window


@filters.with_options
def search(
    context: typer.Context,
    words: Annotated[list[str] | None, typer.Argument(metavar="[TEXT]", help="What to find.")] = None,
    image: Annotated[list[str] | None, typer.Option(metavar="FILE", help="An example image. Repeatable.")] = None,
    window: Annotated[str | None, typer.Option(metavar="X,Y,W,H", help="Only this part of the one --image.")] = None,
    bands: options.Bands = None,
    like: Annotated[list[str] | None, typer.Option(metavar="ID", help="An indexed item as an example.")] = None,
    not_text: Annotated[list[str] | None, typer.Option("--not", metavar="TEXT", help="Something to avoid.")] = None,
    not_image: Annotated[list[str] | None, typer.Option(metavar="FILE", help="An image of what to avoid.")] = None,
    not_like: Annotated[list[str] | None, typer.Option(metavar="ID", help="An indexed item to avoid.")] = None,
    k: Annotated[int, typer.Option("-k", min=1, max=limits.HITS, metavar="N", help="How many hits.")] = 10,
    mode: Annotated[Mode | None, typer.Option(help="The ranking. [default: hybrid]", envvar="SKYCAPTION_MODE")] = None,
    min_score: Annotated[float | None, typer.Option(metavar="SCORE", help="No hit that scores less.")] = None,
    every: Annotated[bool, typer.Option("--all", help="Every hit down to --min-score, overlaps too.")] = False,
    merge: Annotated[bool, typer.Option("--merge", help="Dissolve touching hits into sites.")] = False,
    allow_partial: Annotated[bool, typer.Option("--allow-partial", help="Answer even if a shard is down.")] = False,
    *,
    narrowed: "Filter",
    sheet: results.Sheet = None,
    chips: results.Chips = None,
    chip_format: results.ChipFormats = results.ChipFormat.PNG,
    draw_spots: Annotated[bool, typer.Option("--draw-spots", help="Ring what matched in the chips too.")] = False,
    out: results.Out = None,
    output: results.Formats = None,
    archive: options.Archive = None,
    server: options.Server = None,
) -> None:
    """Find images by a sentence, by example, or both."""
    from skycaption.client.queries import Crop, ItemId, shown_name

    if not (words or image or like):
        raise typer.BadParameter("Give a sentence, such as 'boats in a harbour', or an --image.", param_hint="TEXT")
    if every and min_score is None:
        raise typer.BadParameter("Add --min-score. To choose one, look at -k 100 --sheet hits.png.", param_hint="--all")
    if window and len(image or ()) != 1:
        raise typer.BadParameter("It needs exactly one --image.", param_hint="--window")
    if draw_spots and not chips:
        raise typer.BadParameter("It needs --chips. A --sheet always has them.", param_hint="--draw-spots")
    examples = [*(image or ()), *(not_image or ())]
    outputs = Outputs.checked(out, output, sheet, inputs=examples, areas=[context.params["within"]])
    text = " ".join(words or ())
    title = text or f"like {shown_name((image or like or [''])[0])}"

    with options.connect(context, archive, server) as client:
        outputs.spare_imagery(client)
        page = partial(
            client.search,
            text,
            images=[*(Crop(each, _window(window), bands) for each in image or ()), *map(ItemId, like or ())],
            not_texts=not_text or (),
            not_images=[*(Crop(each, None, bands) for each in not_image or ()), *map(ItemId, not_like or ())],
            k=limits.HITS if every else k,
            mode=mode,
            filter=filters.as_stored(client, narrowed),
            min_score=min_score,
            keep_overlaps=every or merge,
            allow_partial=allow_partial,
        )
        first = page()
        _tell(first)
        # A table says so itself.
        if first.nothing_close and (out or outputs.format is not results.RowFormat.TABLE):
            warn(f"{results.NOTHING_CLOSE}.")
        missing: set[int] = set()
        pages = _pages(first, page, missing, every=every)
        rows: Iterable[results.Row] = (hit.to_json() for hits in pages for hit in hits)
        if merge:
            from skycaption_app.export.geofiles import merge_sites

            rows = merge_sites(rows)
        rows = ({"rank": rank, **row} for rank, row in enumerate(rows, 1))
        # The pictures come first, as a reader such as `head` may end the command before all is printed.
        if sheet and first:
            from skycaption_app.export.pictures.sheet import save_sheet

            save_sheet(client, rows := list(rows), title, sheet)
        if chips and first:
            from skycaption_app.export.pictures.chips import save_chips

            save_chips(client, rows := list(rows), chips, chip_format, draw_spots=draw_spots, inputs=examples)
        layer = UNNAMED
        if outputs.is_layer:
            layer = layer_of(client, title, "match", avoiding=", ".join(not_text or ()) or None, min_score=min_score)
        caution = results.NOTHING_CLOSE if first.nothing_close else ""
        count = outputs.write(rows, "hits", layer=layer, caution=caution)
        if out:
            say(f"Wrote {counted(count, 'site' if merge else 'hit')} to {out}")
        if not count:
            limit = "filters" if min_score is None else "filters and --min-score"
            say(f"Nothing passes the {limit}." if client.status().items else "The archive is empty.")
    if missing:
        warn(f"These hits are partial. Shards that did not answer: {', '.join(map(str, sorted(missing)))}.")
        raise typer.Exit(SOME_SKIPPED)


def _pages(hits: "Hits", page: Callable[..., "Hits"], missing: set[int], *, every: bool) -> Iterator["Hits"]:
    """Adds to `missing` the shards that any page lacks."""
    while True:
        missing.update(hits.missing_shards)
        yield hits
        if not (every and hits.next_page_token):
            return
        hits = page(page_token=hits.next_page_token)


def _tell(hits: "Hits") -> None:
    for note in hits.notes:
        say(note)
    for caption in hits.example_captions:
        say(f"The example shows: {caption.text}{'  (unsure)' if caption.unsure else ''}")
    filters.tell_left_out(hits.without_place, hits.without_time)


def _window(text: str | None) -> "Window | None":
    from skycaption.imagery.types import Window

    try:
        return Window(*map(int, text.strip("[] ").split(","))) if text else None
    except (TypeError, ValueError):
        raise typer.BadParameter("Give four whole numbers: x,y,width,height.", param_hint="--window") from None
