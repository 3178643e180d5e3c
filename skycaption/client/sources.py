"""Opens the file or the map service behind a source."""

from skycaption import imagery
from skycaption.common.v1.archive_pb2 import SourceRef
from skycaption.gateway.v1.gateway_pb2 import GetSourceRequest
from skycaption.gateway.v1.gateway_pb2_grpc import GatewayServiceStub
from skycaption.ingest.inventory import StoredSource
from skycaption.ingest.reconcile.reopening import reopen


def open_as_indexed(stub: GatewayServiceStub, source: str, namespace: str) -> "imagery.Reader":
    """With the bands that it was indexed with. One that has changed since is refused."""
    stored = stub.GetSource(GetSourceRequest(source=SourceRef(id=source, namespace=namespace))).source
    return reopen(StoredSource(stored, stub))
