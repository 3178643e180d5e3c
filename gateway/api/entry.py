"""Puts the gateway together."""

from functools import partial

from gateway.api.backends import Backends
from gateway.api.servicer import GatewayServicer
from gateway.api.settings import GatewaySettings
from skycaption.gateway.v1.gateway_pb2 import DescribeImageRequest, DrawWindowsRequest
from skycaption.gateway.v1.gateway_pb2_grpc import add_GatewayServiceServicer_to_server
from skycaption.rpc.server import Service


def build(settings: GatewaySettings) -> Service:
    backends = Backends(settings)
    return Service(
        name="skycaption.gateway.v1.GatewayService",
        register=partial(add_GatewayServiceServicer_to_server, GatewayServicer(backends, settings)),
        warm=backends.wait_until_serving,
        close=backends.close,
        heavy=("Find", "LookCloser", "Teach", "DrawSample", "Changes", "CountByZone"),
        is_bulk=lambda request: isinstance(request, DrawWindowsRequest),
        is_billed=_is_billed,
    )


def _is_billed(request: object) -> bool:
    return isinstance(request, DescribeImageRequest) and request.provider == "vision"
