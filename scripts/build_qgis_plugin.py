"""Builds the zip that QGIS installs. It needs only the standard library: `python3 -m scripts.build_qgis_plugin`."""

import argparse
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import get_args
from zipfile import ZIP_DEFLATED, ZipFile

from skycaption_app.export.styles import Drawn, qml

ROOT = Path(__file__).resolve().parents[1]
PLUGIN = ROOT / "clients" / "qgis" / "skycaption_qgis"
CONTACTS = {
    "email": "the address of whoever publishes it",
    "repository": "the URL of its source",
    "tracker": "the URL at which to report a bug",
    "homepage": "the URL of its manual",
}
"""QGIS needs none of these. Its plugin repository needs them all, and visits the URLs."""


def build(folder: Path, contacts: Mapping[str, str] | None = None) -> Path:
    folder.mkdir(parents=True, exist_ok=True)
    path = folder / "skycaption-qgis.zip"
    lines = (f"{name}={value.replace('%', '%%')}\n" for name, value in (contacts or {}).items())
    with ZipFile(path, "w", ZIP_DEFLATED, strict_timestamps=False) as archive:
        for file in sorted(PLUGIN.rglob("*.py")):
            archive.write(file, file.relative_to(PLUGIN.parent))
        for file in (ROOT / "gateway/web/static/icon.svg", ROOT / "LICENSE"):
            archive.write(file, f"{PLUGIN.name}/{file.name}")
        archive.writestr(f"{PLUGIN.name}/metadata.txt", (PLUGIN / "metadata.txt").read_text("utf-8") + "".join(lines))
        for name, style in _styles():
            archive.writestr(f"{PLUGIN.name}/styles/{name}.qml", style)
    return path


def _styles() -> Iterator[tuple[str, str]]:
    """Those of exported GeoPackages, so that a layer looks the same however it came."""
    for shape in get_args(Drawn):
        yield f"match-{shape}", qml("match", [shape])
    yield "kind-areas", qml("kind", ["areas"])
    # The plugin fills in the columns' names, which depend on the user's own.
    columns = {name: f"@{name}@" for name in ("count", "square_metres")}
    yield "count-degrees", qml("count", ["areas"], columns)
    yield "count-metres", qml("count", ["areas"], columns, 1, in_degrees=False)


def main() -> None:
    parser = argparse.ArgumentParser(description="Build the plugin. To publish it, give all four options.")
    for name, meaning in CONTACTS.items():
        parser.add_argument(f"--{name}", help=meaning)
    contacts = {name: value for name, value in vars(parser.parse_args()).items() if value}
    if contacts and (lacking := CONTACTS.keys() - contacts):
        parser.error(f"the plugin repository also needs --{' and --'.join(sorted(lacking))}")
    zipped = build(ROOT / "dist", contacts)
    print(f"In QGIS, choose Plugins > Manage and Install Plugins > Install from ZIP, and {zipped}")


if __name__ == "__main__":
    main()
