"""Opaque page tokens. Each is good only for the request that it came from."""

import base64
import hashlib
import struct
from typing import Any

from google.protobuf.message import Message

from skycaption.errors import InvalidInputError


class Pages:
    """Makes and reads the tokens of one request. `layout` is the `struct` format of a position."""

    def __init__(self, layout: str, request: Message) -> None:
        self._struct = struct.Struct(f"<8s{layout}")
        self._request = request

    def token(self, *position: float | bytes) -> str:
        return base64.urlsafe_b64encode(self._struct.pack(self._digest(), *position)).decode()

    def position(self, token: str) -> tuple[Any, ...]:
        try:
            digest, *position = self._struct.unpack(base64.urlsafe_b64decode(token))
        except (ValueError, struct.error):
            digest = None
        if digest != self._digest():
            raise InvalidInputError("The page token is not from this request. Repeat the request that gave it.")
        return tuple(position)

    def _digest(self) -> bytes:
        return hashlib.sha256(self._request.SerializeToString(deterministic=True)).digest()[:8]
