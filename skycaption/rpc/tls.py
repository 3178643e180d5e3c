"""TLS, and mutual TLS."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import grpc

from skycaption.errors import InvalidInputError
from skycaption.runtime.environment import read_file


@dataclass(frozen=True, slots=True)
class Tls:
    """Paths of PEM files. `Tls()` is a client that trusts the public authorities and shows no certificate."""

    ca: str | Path | None = None
    """Who must have signed a server's certificate."""

    cert: str | Path | None = None
    key: str | Path | None = None
    client_ca: str | Path | None = None
    """For a server: it admits only clients with a certificate that this authority signed."""

    def __post_init__(self) -> None:
        if bool(self.cert) != bool(self.key):
            raise InvalidInputError("A TLS certificate and its key go together. Set SKYCAPTION_TLS_CERT and _TLS_KEY.")

    @classmethod
    def from_environment(cls) -> Self | None:
        paths = [os.environ.get(f"SKYCAPTION_TLS_{name.upper()}") or None for name in cls.__slots__]
        asked = os.environ.get("SKYCAPTION_TLS", "").lower() not in ("", "0", "false", "no", "off")
        return cls(*paths) if asked or any(paths) else None

    def for_channel(self) -> grpc.ChannelCredentials:
        return grpc.ssl_channel_credentials(self._read("ca"), self._read("key"), self._read("cert"))

    def for_server(self) -> grpc.ServerCredentials:
        import ssl

        key, cert, clients = self._read("key"), self._read("cert"), self._read("client_ca")
        if not (self.cert and key and cert):
            raise InvalidInputError("A server needs a certificate for TLS. Set SKYCAPTION_TLS_CERT and _TLS_KEY.")
        try:
            # gRPC would report a bad pair only as a port that it cannot bind.
            ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER).load_cert_chain(self.cert, self.key, password="")
        except ssl.SSLError:
            raise InvalidInputError(
                f"{self.cert} and {self.key} are not a PEM certificate and its plain key."
            ) from None
        return grpc.ssl_server_credentials([(key, cert)], clients, require_client_auth=clients is not None)

    def _read(self, name: str) -> bytes | None:
        path = getattr(self, name)
        return read_file(path, f"SKYCAPTION_TLS_{name.upper()}") if path else None
