"""A sample's squares as rows to be answered, and as pictures."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw

from skycaption import Client, Square, Thing, Window
from skycaption.client.results.closeups import Ring, rings_of
from skycaption_app.export import results
from skycaption_app.export.pictures import fonts, sheet
from skycaption_app.export.pictures.outlines import outlined
from skycaption_app.export.pictures.views import Picture, View, pictures_of
from skycaption_app.terminal import counted, plain, say, short_path, warn

_SIDE = 448
_FRAME, _BESIDE, _EDGE = "#35d6ff", "#ff8ad8", "#10161a"
_OBJECTS = "A thing counts if its middle is inside the blue frame. Those in pink belong to other squares."
_AREAS = "Only what is inside the blue frame counts."
_NUMBERS = "White numbers are the file's 'thing', and blue ones are x and y."


def rows_of(squares: Sequence[Square], *, areas: bool) -> Iterator[results.Row]:
    """Each square, and then its things. An area has no box, so that its footprint is what is answered."""
    for square in squares:
        first = {"square": square.number, "thing": None, "kind": "square", "answer": "", "source": square.source}
        yield first | _middle(square.box) | {"match": None, "footprint": square.footprint}
        for number, thing in enumerate(square.things, 1):
            box = dict.fromkeys(_middle(thing.box)) if areas else _middle(thing.box) | {"x": thing.x, "y": thing.y}
            own = {"thing": number, "kind": "thing", "source": thing.source, **box, "match": thing.match}
            yield first | own | {"footprint": square.footprint and thing.footprint}


def _middle(box: Window) -> dict[str, float]:
    return {"x": box.x + box.width / 2, "y": box.y + box.height / 2, "width": box.width, "height": box.height}


def line_of(row: results.Row) -> str:
    place = "" if row["x"] is None else f" at {row['x']:.0f},{row['y']:.0f}"
    if row["kind"] == "thing":
        return f"{row['thing']:7}  {results.match_label(row)}{place}"
    return f"Square {row['square']}: {plain(short_path(row['source']))}{place}, {row['width']} by {row['height']} px"


def save_sheet(client: Client, squares: Sequence[Square], title: str, path: Path, *, areas: bool) -> None:
    views = [View(each.source, each.namespace, _with_margin(each.box), each.item) for each in squares]
    pictures = {each.position: each for each in pictures_of(client, views, 2 * _SIDE)}
    cards = [
        sheet.Card(
            [_drawn(pictures[position], square, areas=areas) if position in pictures else None],
            f"Square {square.number}, in {Path(square.source).name}",
            f"{counted(len(square.things), 'area' if areas else 'thing')} listed",
        )
        for position, square in enumerate(squares)
    ]
    sheet.draw_cards(cards, title, path, f"{_AREAS if areas else _OBJECTS} {_NUMBERS}", side=_SIDE)
    say(f"Drew them in {path}")
    if previews := sum(each.is_preview for each in pictures.values()):
        warn(f"{previews:,} of them may be shown only in part, as their files are changed or out of reach.")


def _with_margin(box: Window) -> Window:
    side = round(1.25 * max(box.width, box.height, 48))
    return Window(box.x - (side - box.width) // 2, box.y - (side - box.height) // 2, side, side)


def _drawn(picture: Picture, square: Square, *, areas: bool) -> Image.Image:
    shapes, at, box = [_rings(each, square, areas=areas) for each in square.things], picture.window, square.box
    others = [ring for each in square.beside for ring in rings_of(each.box, each.outline)]
    picture = picture._replace(image=outlined(picture, others, 2 * _SIDE, _BESIDE))
    image = outlined(picture, [ring for rings in shapes for ring in rings], _SIDE, tinted=areas)
    draw, zoom = ImageDraw.Draw(image), image.width / at.width

    def placed(x: float, y: float) -> tuple[float, float]:
        return (x - at.x) * zoom, (y - at.y) * zoom

    def write(point: Sequence[float], text: str, colour: str, anchor: str) -> None:
        x, y = np.clip(point, (16, 8), (image.width - 16, image.height - 8)).tolist()
        draw.text((x, y), text, colour, fonts.font(13), anchor, stroke_width=2, stroke_fill=_EDGE)

    (left, top), (right, bottom) = placed(box.x, box.y), placed(box.x + box.width, box.y + box.height)
    draw.rectangle((left - 1, top - 1, min(right, image.width - 1), min(bottom, image.height - 1)), None, _FRAME, 2)
    step = next(each for each in (10, 20, 50, 100, 200, 500, 1000, at.width) if each * zoom >= 50)
    for x in range(-(-box.x // step) * step, box.x + box.width, step):
        draw.line([(placed(x, 0)[0], top), (placed(x, 0)[0], top + 6)], _FRAME, 2)
        write((placed(x, 0)[0], top - 10), str(x), _FRAME, "mm")
    for y in range(box.y // step * step + step, box.y + box.height, step):
        draw.line([(left, placed(0, y)[1]), (left + 6, placed(0, y)[1])], _FRAME, 2)
        write((left - 20, placed(0, y)[1]), str(y), _FRAME, "mm")
    for number, rings in enumerate(shapes, 1):
        across, down = placed(*min(rings[0], key=lambda point: point[1]))
        write((across, down - 7), str(number), "white", "mm")
    return image


def _rings(thing: Thing, square: Square, *, areas: bool) -> list[Ring]:
    """In the pixels of the square's source."""
    if not (square.footprint and thing.footprint and (areas or thing.source != square.source)):
        return rings_of(thing.box, thing.outline)
    top_left, bottom_left, _, top_right = np.array(square.footprint["coordinates"][0][:4])
    back = np.linalg.inv([(top_right - top_left) / square.box.width, (bottom_left - top_left) / square.box.height])
    corner = square.box.x, square.box.y
    return [((ring - top_left) @ back + corner).tolist() for ring in rings_of(thing.box, thing.footprint)]
