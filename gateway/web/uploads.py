"""A picture as the whole body of a request."""

from typing import Annotated

from fastapi import Depends, Request

from skycaption.errors import InvalidInputError

_FILE = {"schema": {"type": "string", "format": "binary"}}
PICTURE_BODY = {"requestBody": {"required": True, "content": {"application/octet-stream": _FILE}}}


async def _body(request: Request) -> bytes:
    body = await request.body()
    if not body or request.headers.get("content-type", "").startswith("multipart/"):
        raise InvalidInputError("The body is not a picture. Send the file itself, as 'curl --data-binary @FILE' does.")
    return body


Picture = Annotated[bytes, Depends(_body)]
