"""Puts the programs that tests and linting need, and that this machine lacks, into .tools. It needs no root.

With the argument `qgis` it fetches that alone, which takes 3 GB.
"""

import asyncio
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import rattler

TOOLS = Path(__file__).resolve().parents[1] / ".tools"
CONDA_PACKAGES = {
    "buf": "buf",
    "docker-compose": "docker-compose",
    "etcd": "etcd",
    "grpcurl": "grpcurl",
    "kube-apiserver": "kubernetes-server",
    "kubectl": "kubernetes-client",
    "npm": "nodejs",
    "postgres": "postgresql",
    "redis-server": "redis-server",
}
MAC_CHROME = "/Applications/Google Chrome.app/Contents/MacOS/Google Chrome"
BROWSERS = ("chromium", "chromium-browser", "google-chrome", MAC_CHROME)
# Debian's own launcher has the system's paths written into it.
UNPACKED_CHROMIUM = """#!/bin/sh
root=$(cd "$(dirname "$0")/../debian" && pwd)
libraries=$(printf '%s:' "$root"/usr/lib/*-linux-gnu "$root"/usr/lib/*-linux-gnu/*/ "$root"/lib/*-linux-gnu)
export LD_LIBRARY_PATH="${libraries%:}" XDG_DATA_HOME="$root/usr/share"
[ -e /etc/fonts/fonts.conf ] || export FONTCONFIG_PATH="$root/etc/fonts"
exec "$root/usr/lib/chromium/chromium" "$@"
"""
QGIS = "qgis 3.44.*"
# What conda's activation would set, but PROJ is kept from fetching grids.
QGIS_LAUNCHER = """#!/bin/sh
root=$(cd "$(dirname "$0")" && pwd -P)
export PATH="$root/bin:$PATH" QGIS_PREFIX_PATH="$root" QT_PLUGIN_PATH="$root/plugins"
export PYTHONPATH="$root/share/qgis/python" GDAL_DATA="$root/share/gdal" PROJ_DATA="$root/share/proj" PROJ_NETWORK=OFF
exec "$root/bin/qgis" "$@"
"""


def is_installed(program: str) -> bool:
    """On the machine itself, and not by this script."""
    folders = [folder for folder in os.get_exec_path() if Path(folder).resolve() != (TOOLS / "bin").resolve()]
    return shutil.which(program, path=os.pathsep.join(folders)) is not None


async def get_from_conda_forge() -> None:
    wanted = {program: package for program, package in CONDA_PACKAGES.items() if not is_installed(program)}
    if all((TOOLS / "bin" / program).exists() for program in wanted):
        return
    await install([*wanted.values()], TOOLS)


async def install(names: list[str], prefix: Path) -> None:
    print("Fetching from conda-forge:", *names, flush=True)
    packages = await rattler.solve(["conda-forge"], names, virtual_packages=rattler.VirtualPackage.detect())
    await rattler.install(packages, target_prefix=prefix, show_progress=False)


def get_qgis() -> None:
    """In a folder of its own, as its Python and GDAL must not get onto the PATH."""
    launcher = TOOLS.resolve() / "qgis" / "launch"
    if not launcher.exists():
        asyncio.run(install([QGIS], launcher.parent))
        launcher.write_text(QGIS_LAUNCHER)
        launcher.chmod(0o755)


def get_chromium() -> None:
    """conda-forge has none, so Debian's is unpacked here, with the libraries that the system lacks."""
    launcher = TOOLS / "bin" / "chromium"
    if launcher.exists() or any(map(is_installed, BROWSERS)):
        return
    no_browser = "The page's tests need a browser, and only Debian's can be fetched. Install Chromium or Google Chrome."
    if not shutil.which("apt-get"):
        sys.exit(no_browser)
    print("Fetching from Debian: chromium", flush=True)
    with tempfile.TemporaryDirectory() as scratch:
        for folder in ("lists", "archives"):
            Path(scratch, folder, "partial").mkdir(parents=True)
        own = (f"Dir::State::Lists={scratch}/lists", f"Dir::Cache={scratch}", "Debug::NoLocking=true")
        apt = ["apt-get", "-qq", *(f"--option={each}" for each in own)]
        download = ["install", "--download-only", "--no-install-recommends", "chromium", "fonts-dejavu-core"]
        # As root, apt downloads as a user of its own.
        Path(scratch).chmod(0o755)
        for step in (["update"], download):
            if subprocess.run([*apt, *step]).returncode:
                sys.exit(no_browser)
        launcher.parent.mkdir(parents=True, exist_ok=True)
        for package in Path(scratch, "archives").glob("*.deb"):
            subprocess.run(["dpkg-deb", "--extract", package, TOOLS / "debian"], check=True)
    if not (TOOLS / "debian/usr/lib/chromium/chromium").exists():
        sys.exit(no_browser)
    launcher.write_text(UNPACKED_CHROMIUM)
    launcher.chmod(0o755)


if __name__ == "__main__":
    if sys.argv[1:] == ["qgis"]:
        get_qgis()
    else:
        asyncio.run(get_from_conda_forge())
        get_chromium()
