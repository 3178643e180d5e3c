"""Opens the file behind a source."""

from skycaption import imagery
from skycaption.common.v1.archive_pb2 import SourceRef
from skycaption.errors import NotFoundError
from skycaption.gateway.v1.gateway_pb2 import GetSourceRequest
from skycaption.gateway.v1.gateway_pb2_grpc import GatewayServiceStub
from skycaption.ingest.recipe import Recipe
from skycaption.ingest.tiles import version_hash


def open_as_indexed(stub: GatewayServiceStub, source: str, namespace: str) -> "imagery.Reader":
    """With the bands that it was indexed with. A file that has changed since is refused."""
    version = stub.GetSource(GetSourceRequest(source=SourceRef(id=source, namespace=namespace))).source.version
    location, bands = imagery.Location.of(source), Recipe.parse(version.settings).bands
    if imagery.stamp(location) != version.stamp and (
        version_hash(imagery.content_hash(location), bands=bands) != version.content_hash
    ):
        raise NotFoundError(f"{source} has changed since it was indexed. Index it again.")
    return imagery.open_image(location, imagery.Tiling(bands=bands))
