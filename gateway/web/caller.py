"""The gateway as one HTTP request sees it: with that request's key, and never the server's own."""

from collections.abc import Callable, Coroutine
from functools import partial
from typing import Annotated, Any, cast

from fastapi import Depends, Request, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.routing import APIRoute
from fastapi.security import HTTPBearer

from skycaption.client.client import Client
from skycaption.gateway.v1.gateway_pb2 import GetItemsRequest
from skycaption.gateway.v1.gateway_pb2_grpc import GatewayServiceStub
from skycaption.rpc.channel import REQUEST_ID_HEADER

_SMALL_BODY_BYTES = 2**16
# It only describes the key in the OpenAPI document. The gateway is the one that checks it.
_BEARER = HTTPBearer(auto_error=False, scheme_name="key", description="The server's token, or one of its keys.")


class _OnBehalf:
    """A stub whose every call carries a request's headers."""

    def __init__(self, request: Request) -> None:
        self._stub = request.app.state.gateway
        given = ((name, request.headers.get(name, "")) for name in ("authorization", REQUEST_ID_HEADER))
        # gRPC cannot carry other characters or much more, and no key has them.
        self._headers = [
            (name, text) for name, text in given if text.isascii() and text.isprintable() and len(text) < 3000
        ]

    def __getattr__(self, method: str) -> Callable[..., Any]:
        return partial(getattr(self._stub, method), metadata=self._headers)


class _Borrowed(Client):
    """It opens no channel, and so looks for no token."""

    def __init__(self, request: Request) -> None:
        self.stub = cast(GatewayServiceStub, _OnBehalf(request))


async def _client_of(request: Request, _: Annotated[object, Depends(_BEARER)]) -> Client:
    return _Borrowed(request)


Caller = Annotated[Client, Depends(_client_of)]


def check_key(caller: Caller) -> None:
    """The cheapest call there is, for its refusal alone."""
    caller.stub.GetItems(GetItemsRequest())


class KeyFirstRoute(APIRoute):
    """Has the key checked before a large body is read, so that strangers cannot fill the server's memory."""

    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        handle = super().get_route_handler()

        async def checked(request: Request) -> Response:
            headers = request.headers
            if "transfer-encoding" in headers or int(headers.get("content-length", 0)) > _SMALL_BODY_BYTES:
                await run_in_threadpool(check_key, _Borrowed(request))
            return await handle(request)

        return checked
