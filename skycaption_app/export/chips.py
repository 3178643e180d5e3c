"""Saves each hit as a picture of its own."""

import re
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from io import BytesIO
from pathlib import Path

from PIL import Image

from skycaption import Client, imagery
from skycaption.common.v1.archive_pb2 import SourceRef
from skycaption.errors import InvalidInputError, NotFoundError
from skycaption.gateway.v1.gateway_pb2 import GetSourceRequest
from skycaption.ingest.recipe import Recipe
from skycaption.ingest.tiles import version_hash
from skycaption_app.export.results import Row
from skycaption_app.export.spots import with_spots
from skycaption_app.terminal import counted, say

_LONGEST_SIDE = 2048


def save_chips(client: Client, rows: Sequence[Row], folder: Path, *, draw_spots: bool = False) -> None:
    """Cuts them from their sources. For a source that is out of reach or has changed, saves the stored preview.

    They are the true pixels unless spots are asked for, as chips often go on to train a model.
    """
    folder.mkdir(parents=True, exist_ok=True)
    unsaved = {row["id"]: row for row in rows}

    def save(picture: Image.Image, row: Row) -> None:
        (with_spots(picture, row) if draw_spots else picture).save(folder / _name(row))
        del unsaved[row["id"]]

    own: dict[str, list[Row]] = defaultdict(list)
    namespace = client.namespace
    for row in rows:
        if row["namespace"] == namespace:
            own[row["source"]].append(row)
    for source, hits in own.items():
        with suppress(InvalidInputError, NotFoundError), _open_as_indexed(client, source, namespace) as reader:
            for row in hits:
                save(Image.fromarray(reader.picture(imagery.Window(**row["window"]), _LONGEST_SIDE)), row)
    left = len(unsaved)
    for item in client.get_items(unsaved, previews=True):
        save(Image.open(BytesIO(item.preview or b"")), unsaved[item.id])
    small = f" {left:,} of them are small previews, as their sources are changed or out of reach." if left else ""
    hint = " Add --draw-spots to ring what matched." if not draw_spots and any(row["spots"] for row in rows) else ""
    say(f"Saved {counted(len(rows), 'chip')} in {folder}.{small}{hint}")


def _open_as_indexed(client: Client, source: str, namespace: str) -> "imagery.Reader":
    version = client.stub.GetSource(GetSourceRequest(source=SourceRef(id=source, namespace=namespace))).source.version
    location, bands = imagery.Location.of(source), Recipe.parse(version.settings).bands
    if imagery.stamp(location) != version.stamp and (
        version_hash(imagery.content_hash(location), bands=bands) != version.content_hash
    ):
        raise NotFoundError(f"{source} has changed since it was indexed. Index it again.")
    return imagery.open_image(location, imagery.Tiling(bands=bands))


def _name(row: Row) -> str:
    """A caller's id may hold anything, so only its letters and digits reach the file system."""
    stem = re.sub(r"[^\w-]+", "_", Path(row["source"]).stem)[:40]
    return f"{row['rank']:04}_{stem}_{row['id'][:8]}.png"
