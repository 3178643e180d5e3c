"""Services running in this process."""

import tempfile
from contextlib import AbstractContextManager, ExitStack
from functools import partial
from typing import TYPE_CHECKING, Any, Self

from skycaption.rpc.access import Access
from skycaption.rpc.server import Server
from skycaption.runtime.exhaustion import require_threads
from skycaption.runtime.home import socket_folder
from skycaption.runtime.settings import Settings
from skycaption_app.launcher.roles import INNER, Role

if TYPE_CHECKING:
    from skycaption.ingest.pipeline.lanes import Route

# A private socket needs no keys: only its owner can reach it.
_OWNER_ONLY = Access()


class Stack:
    """Stops its servers in the reverse of the order that they started in, so the gateway drains first."""

    def __init__(self, **given: Any) -> None:
        require_threads()
        self.settings = Settings.load(**given)
        # Pinned, so that all four agree even if the archive is made while they start.
        self._given = given | {"model": self.settings.model_folder.path}
        self._held = ExitStack()
        self._servers: list[Server] = []
        self._sockets: str | None = None
        self._side_door: str | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def side_door(self) -> str:
        """A private socket on which the gateway, once started, also listens. It needs a key, but no TLS."""
        self._side_door = self._private_socket("web")
        return self._side_door

    def start(
        self,
        role: Role,
        address: str | None,
        access: Access = _OWNER_ONLY,
        *,
        grace: float = 0,
        fallback: str | None = None,
    ) -> str:
        """Starts one service, with no address on a private socket, and returns where it listens."""
        address = address or self._private_socket(role)
        side_door = self._side_door if role is Role.GATEWAY else None
        service = role.build(**self._given)
        most = {"max_calls": self.settings.max_calls, "max_heavy": self.settings.max_heavy}
        server = Server(service, address, access, **most, side_door=side_door, fallback=fallback)
        self._held.callback(server.stop, grace)
        self._servers.append(server)
        return server.address

    def start_all(
        self, address: str | None = None, access: Access = _OWNER_ONLY, *, grace: float = 0, fallback: str | None = None
    ) -> str:
        """Starts all four, and returns where the gateway listens."""
        self._given["shard"] = "0/1"
        self._given |= {role.value: self.start(role, None) for role in INNER}
        return self.start(Role.GATEWAY, address, access, grace=grace, fallback=fallback)

    def apart(self, readers: int) -> AbstractContextManager["Route"]:
        """The `Routing` of a stack that has started all four."""
        from skycaption_app.launcher.apart import services_apart

        return services_apart(partial(start_alone, self._given), self.settings.model_folder.fingerprint, readers)

    def warm(self) -> None:
        for server in self._servers:
            server.warm()

    def close(self) -> None:
        self._held.close()

    def _private_socket(self, name: str) -> str:
        if self._sockets is None:
            self._sockets = self._held.enter_context(tempfile.TemporaryDirectory(dir=socket_folder(), prefix=""))
        return f"unix:{self._sockets}/{name}"


def start_alone(given: dict[str, Any], role: Role, address: str, settings: dict[str, Any]) -> Stack:
    """In a process that runs nothing else."""
    stack = Stack(**given | settings)
    stack.start(role, address)
    return stack
