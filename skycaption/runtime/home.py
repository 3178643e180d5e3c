"""What skycaption keeps in the user's own folders."""

import hashlib
import os
import secrets
import stat
import tempfile
from contextlib import suppress
from pathlib import Path

import platformdirs

from skycaption.errors import InvalidInputError, disk_errors
from skycaption.runtime.environment import secret

_APP = "skycaption"


def default_archive() -> Path:
    return platformdirs.user_data_path(_APP) / "archive"


def demo_folder() -> Path:
    return platformdirs.user_data_path(_APP) / "demo"


def state_folder() -> Path:
    return platformdirs.user_state_path(_APP)


def user_namespace() -> str:
    """The name that keeps this user's paths apart from equal paths on other machines. Made on first use."""
    return _made_once("namespace", f"user-{secrets.token_hex(6)}")


def url_key() -> bytes:
    """The key that hashes what may be secret in a URL. No archive holds it, so none gives away a weak password."""
    with disk_errors():
        return (secret("url_key") or _made_once("url-key", secrets.token_hex(32))).encode()


def _made_once(name: str, fresh: str) -> str:
    path = platformdirs.user_config_path(_APP) / name
    if not path.exists():
        write_private(path, f"{fresh}\n", replace=False)
    return path.read_text(encoding="utf-8").strip()


def socket_folder() -> Path:
    """A folder that only this user can enter. It is not in the archive, as a socket's path must be short."""
    folder = Path(tempfile.gettempdir()) / f"{_APP}-{os.getuid()}"
    if len(os.fsencode(folder)) > 70:
        folder = Path("/tmp") / folder.name
    folder.mkdir(mode=0o700, exist_ok=True)
    found = folder.lstat()
    if not stat.S_ISDIR(found.st_mode) or found.st_uid != os.getuid() or found.st_mode & 0o077:
        raise InvalidInputError(f"{folder} is not private to you. Remove it, or set TMPDIR to another folder.")
    return folder


def private_socket(archive: Path, role: str) -> str:
    """Where one service of an archive listens when it is given no address."""
    return f"unix:{socket_folder()}/{hashlib.sha256(os.fsencode(archive.resolve())).hexdigest()[:16]}-{role}"


def write_private(path: Path, text: str, *, replace: bool = True) -> None:
    """Writes a file that only its owner can read, whole or not at all. Without `replace`, the first writer wins."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=path.parent, prefix=".") as folder:
        draft = Path(folder) / path.name
        draft.touch(mode=0o600)
        draft.write_text(text, encoding="utf-8")
        if replace:
            draft.replace(path)
        else:
            with suppress(FileExistsError):
                path.hardlink_to(draft)
