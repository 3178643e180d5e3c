"""What the tests of indexing share."""

import json
import sqlite3
from contextlib import closing

from skycaption import Progress


class Notes(Progress):
    def __init__(self):
        self.heard = {}

    def noted(self, source, note):
        self.heard[source] = note


def typed(client, under=""):
    """Each source's captions and metadata, by its name below a folder."""
    return {each.id.removeprefix(f"{under}/"): (*each.captions, *each.metadata.values()) for each in client.sources()}


def forget_origins(archive):
    """Leaves each source's settings as release 0.2.0 wrote them."""
    with closing(sqlite3.connect(archive / "catalog.sqlite")) as catalog, catalog:
        catalog.execute("UPDATE sources SET settings = json_remove(settings, '$.origin') WHERE settings != ''")


def write_item(path, image, time, band_names=()):
    asset = {"href": str(image), "eo:bands": [{"name": name} for name in band_names]}
    item = {"type": "Feature", "id": path.stem, "properties": {"datetime": time.isoformat()}, "assets": {"a": asset}}
    path.write_text(json.dumps(item))
    return path
