"""Opens the file or the map service behind a source."""

from skycaption import imagery
from skycaption.common.v1.archive_pb2 import SourceRef
from skycaption.errors import InvalidInputError, NotFoundError
from skycaption.gateway.v1.gateway_pb2 import GetSourceRequest
from skycaption.gateway.v1.gateway_pb2_grpc import GatewayServiceStub
from skycaption.ingest.inventory import StoredSource
from skycaption.ingest.reconcile.reopening import reopen

_OPEN_AT_ONCE = 16


def open_as_indexed(stub: GatewayServiceStub, source: str, namespace: str) -> "imagery.Reader":
    """With the bands that it was indexed with. One that has changed since is refused."""
    stored = stub.GetSource(GetSourceRequest(source=SourceRef(id=source, namespace=namespace))).source
    return reopen(StoredSource(stored, stub))


class OpenSources:
    """Keeps a few sources open, for many reads. One that cannot be opened is tried once, and raises each time."""

    def __init__(self, stub: GatewayServiceStub) -> None:
        self._stub = stub
        self._readers: dict[tuple[str, str], imagery.Reader] = {}
        self._failures: dict[tuple[str, str], Exception] = {}

    def reader(self, source: str, namespace: str) -> "imagery.Reader":
        """It is good until the next call."""
        key = source, namespace
        if key in self._failures:
            raise self._failures[key].with_traceback(None)
        if key not in self._readers:
            if len(self._readers) == _OPEN_AT_ONCE:
                self.close()
            try:
                self._readers[key] = open_as_indexed(self._stub, source, namespace)
            except (InvalidInputError, NotFoundError) as error:
                self._failures[key] = error
                raise
        return self._readers[key]

    def close(self) -> None:
        while self._readers:
            self._readers.popitem()[1].close()
