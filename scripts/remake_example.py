"""Draws the README's first picture: all that `find` lists on real imagery, with default settings. `make docs` runs it.

Each is the first test picture of its class in the UC Merced set, so the detector was not trained on it.
"""

import json

from PIL import Image, ImageDraw

from scripts.remake_docs import PICTURES, empty_folder
from skycaption import Client, Filter
from skycaption.client.results.closeups import rings_of
from skycaption_app.export.pictures.fonts import font
from skycaption_app.export.pictures.outlines import outlined
from skycaption_app.export.pictures.views import View, pictures_of
from tests.support.data import DATA

_QUERIES = {"mediumresidential": "houses", "harbor": "boats", "airplane": "airplanes", "storagetanks": "storage tanks"}
_SIDE, _GAP, _LABEL = 400, 8, 40


def main() -> None:
    if not (listing := DATA / "ucm" / "captions.jsonl").is_file():
        print(f"The README's first picture stays as it is, as there is no {listing}.")
        return
    rows = [row for row in map(json.loads, listing.read_text().splitlines()) if row["split"] == "test"]
    strip = Image.new("RGB", (len(_QUERIES) * (_SIDE + _GAP) - _GAP, _SIDE + _LABEL), "white")
    with empty_folder() as archive, Client.local(archive) as client:
        for position, (kind, query) in enumerate(_QUERIES.items()):
            path = (listing.parent / next(row["image"] for row in rows if row["class"] == kind)).resolve()
            picture, count = _found(client, str(path), query)
            strip.paste(picture, (left := position * (_SIDE + _GAP), 0))
            ImageDraw.Draw(strip).text((left + 6, _SIDE + 8), f'find "{query}": {count}', "black", font(22))
    strip.save(PICTURES / "example.jpg", quality=80, optimize=True)


def _found(client: Client, source: str, query: str) -> tuple[Image.Image, int]:
    client.index(source)
    things = client.find(query, filter=(only := Filter(sources=[source])))
    (item,) = client.items(only)
    (picture,) = pictures_of(client, [View(source, item.namespace, item.window, item.id)], _SIDE)
    return outlined(picture, [ring for each in things for ring in rings_of(each.box, each.outline)], _SIDE), len(things)


if __name__ == "__main__":
    main()
