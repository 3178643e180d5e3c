"""Who may call a server. This is the only place that decides, for gRPC and for HTTP."""

import hmac
from collections.abc import Iterable
from dataclasses import dataclass, field

from skycaption.errors import AccessError, InvalidInputError, ReadOnlyError
from skycaption.rpc.tls import Tls


@dataclass(frozen=True, slots=True)
class Access:
    """With no keys, anyone who can connect may do anything."""

    write_keys: tuple[str, ...] = field(default=(), repr=False)
    read_keys: tuple[str, ...] = field(default=(), repr=False)
    tls: Tls | None = None

    def __post_init__(self) -> None:
        for key in (*self.write_keys, *self.read_keys):
            check_key(key)

    @property
    def authenticates(self) -> bool:
        return bool(self.write_keys or self.read_keys or (self.tls and self.tls.client_ca))

    def admit(self, authorization: str, role: str, *, writes: bool, billed: bool = False) -> None:
        if not (self.write_keys or self.read_keys):
            return
        scheme, _, key = authorization.partition(" ")
        key = key.strip() if scheme.lower() == "bearer" else ""
        if _among(key, self.write_keys):
            return
        if not _among(key, self.read_keys):
            raise AccessError(
                f"The {role} needs a valid token. Set SKYCAPTION_TOKEN, or send 'authorization: Bearer TOKEN'."
            )
        if writes:
            raise ReadOnlyError("This key may only read. Use a read-write key to change the archive.")
        if billed:
            raise ReadOnlyError(
                "This key may only read, and the server's owner pays for this call. Use a read-write key."
            )


def check_key(key: str) -> None:
    if not (key.isascii() and key.isprintable()) or " " in key:
        raise InvalidInputError("A token or key has a space or a character outside ASCII, which no header can carry.")


def _among(given: str, keys: Iterable[str]) -> bool:
    return any(hmac.compare_digest(given.encode(), key.encode()) for key in keys)
