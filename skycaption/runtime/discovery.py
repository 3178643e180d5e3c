"""Lets a user's commands find that user's running `serve`, and its token. The QGIS plugin reads the same files."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from skycaption.runtime.home import state_folder, write_private

DEFAULT_ADDRESS = "127.0.0.1:50051"
_THIS_MACHINE = {"localhost": "127.0.0.1", "0.0.0.0": "127.0.0.1", "[::]": "127.0.0.1"}


@contextmanager
def announce(address: str, token: str | None, archive: Path | None, page: str | None = None) -> Iterator[Path | None]:
    """Records a running gateway, and gives the file that holds its token. A user with no home folder gets none."""
    folder = _record(address)
    facts = {"address": _dialled(address), "token": token, "archive": archive and str(archive.resolve()), "page": page}
    with ExitStack() as held:
        token_file = None
        with suppress(OSError):
            for name, value in facts.items():
                write_private(folder / name, value or "")
                held.callback((folder / name).unlink, missing_ok=True)
            held.enter_context(FileLock(folder / "lock", timeout=5))
            token_file = folder / "token" if token else None
        yield token_file


def find_token(address: str) -> str | None:
    return _read(_record(address), "token")


def find_server(archive: Path) -> str | None:
    """The address of the gateway that serves this archive."""
    for folder in (state_folder() / "servers").glob("*"):
        if _read(folder, "archive") == str(archive.resolve()):
            return _read(folder, "address")
    return None


def _dialled(address: str) -> str:
    host, _, port = address.rpartition(":")
    return f"{_THIS_MACHINE.get(host, host)}:{port}"


def _record(address: str) -> Path:
    return state_folder() / "servers" / _dialled(address).replace(":", "-").replace("/", "-")[-200:]


def _read(folder: Path, name: str) -> str | None:
    """Nothing, unless the server still holds its lock: whoever has its port now must not be sent its token."""
    try:
        value = (folder / name).read_text(encoding="utf-8")
        with FileLock(folder / "lock", blocking=False):
            return None
    except Timeout:
        return value or None
    except OSError:
        return None
