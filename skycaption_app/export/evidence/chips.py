"""Saves a picture for each row of `find` or `changes`, and says which row has which."""

import re
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from PIL import Image

from skycaption import Client, Window
from skycaption.client.files import replacing
from skycaption.client.results.closeups import around, same_ground
from skycaption.rpc.pages import chunks
from skycaption_app.export.evidence.backdrops import Backdrops
from skycaption_app.export.evidence.drawing import side_by_side
from skycaption_app.export.evidence.pictures import row_pictures, zone_pictures
from skycaption_app.export.findings import Findings, sights_of
from skycaption_app.export.pictures.chips import chip_name, save_views, tell_saved
from skycaption_app.export.pictures.views import View
from skycaption_app.export.results import ChipFormat, Row
from skycaption_app.terminal import counted, say

_AT_ONCE = 1000
_MANY = 200


def save_evidence(client: Client, findings: Findings, folder: Path, form: ChipFormat) -> dict[int, list[Path]]:
    """By the position of each row that has any: its file for each date. A polygon's has both dates in one."""
    if form is ChipFormat.TIF:
        files = _save_true_pixels(client, findings, folder)
        if findings.zones is None:
            return files
        firsts = {at: zone.members[0] for at, zone in enumerate(findings.zones) if zone.members}
        return {at: files[first][-1:] for at, first in firsts.items() if first in files}
    files = {}
    with Backdrops(client, findings.days, reads_files=True) as backdrops:
        for position, named in _pictures(backdrops, findings):
            folder.mkdir(parents=True, exist_ok=True)
            files[position] = [folder / f"{name}.png" for name in named]
            for path, image in zip(files[position], named.values(), strict=True):
                with replacing(path) as draft:
                    image.save(draft, compress_level=3)
            if len(files) % _MANY == 0:
                say(f"Drew the pictures of {len(files):,} rows so far.")
    if files:
        say(f"Saved {counted(sum(map(len, files.values())), 'picture')} in {folder}.")
    return files


def _pictures(backdrops: Backdrops, findings: Findings) -> Iterator[tuple[int, dict[str, Image.Image]]]:
    if findings.zones is None:
        for position, row in enumerate(findings.rows()):
            images = row_pictures(backdrops, findings, row)
            if all(images):
                yield position, dict(zip(_names(row), filter(None, images), strict=True))
        return
    for position, zone in enumerate(findings.zones):
        if zone.members:
            label = re.sub(r"[^\w-]+", "_", findings.zones.polygons.label(position))[:40]
            yield position, {f"{position + 1:04}_{label}": side_by_side(zone_pictures(backdrops, findings, position))}


def _save_true_pixels(client: Client, findings: Findings, folder: Path) -> dict[int, list[Path]]:
    saved: Counter[str] = Counter()
    files: dict[int, list[Path]] = {}
    for chunk in chunks(enumerate(findings.rows()), _AT_ONCE):
        views = [view for _, row in chunk for view in _views(row)]
        saved += save_views(client, views, [name for _, row in chunk for name in _names(row)], folder, ChipFormat.TIF)
        files |= {position: [folder / f"{name}.tif" for name in _names(row)] for position, row in chunk}
    if files:
        tell_saved(saved, folder)
    return {position: paths for position, paths in files.items() if all(map(Path.exists, paths))}


def _views(row: Row) -> list[View]:
    sights = sights_of(row)
    windows = same_ground(*(each["outline"] for each in sights)) if sights[1:] else [around(Window(**row["box"]))]
    pairs = zip(sights, windows, strict=True)
    return [View(sight["source"], sight["namespace"], window, sight["item"]) for sight, window in pairs]


def _names(row: Row) -> list[str]:
    """A change's two are named for one source, and numbered, so that they lie together and in order in a folder."""
    *earlier, latest = sights_of(row)
    ends = ("1_before", "2_after") if earlier else [row["id"][:8]]
    return [chip_name(row["rank"], latest["source"], end) for end in ends]
