"""Builds the zip that QGIS installs. It needs only the standard library: `python3 -m scripts.build_qgis_plugin`."""

from pathlib import Path
from typing import get_args
from zipfile import ZIP_DEFLATED, ZipFile

from skycaption_app.export.layers import Colouring
from skycaption_app.export.styles import Drawn, qml

ROOT = Path(__file__).resolve().parents[1]
PLUGIN = ROOT / "clients" / "qgis" / "skycaption_qgis"


def build(folder: Path) -> Path:
    """Its styles are those of exported GeoPackages, so that a layer looks the same however it came."""
    folder.mkdir(parents=True, exist_ok=True)
    path = folder / "skycaption-qgis.zip"
    files = [
        *sorted(PLUGIN.glob("*.py")),
        PLUGIN / "metadata.txt",
        ROOT / "gateway/web/static/icon.svg",
        ROOT / "LICENSE",
    ]
    with ZipFile(path, "w", ZIP_DEFLATED, strict_timestamps=False) as archive:
        for file in files:
            archive.write(file, f"{PLUGIN.name}/{file.name}")
        for colouring in get_args(Colouring):
            for shape in get_args(Drawn):
                archive.writestr(f"{PLUGIN.name}/styles/{colouring}-{shape}.qml", qml(colouring, [shape]))
    return path


if __name__ == "__main__":
    print(f"In QGIS, choose Plugins > Manage and Install Plugins > Install from ZIP, and {build(ROOT / 'dist')}")
