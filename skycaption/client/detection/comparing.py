"""The client's part of `changes`: the request, and joining its pages."""

import json
from collections.abc import Iterable, Sequence
from itertools import chain
from typing import TYPE_CHECKING

from skycaption.client.dates import When, items_of
from skycaption.client.detection import finding
from skycaption.client.finders import Finder
from skycaption.client.queries import Filter
from skycaption.client.results.changes import Change, Changes, Compared
from skycaption.gateway.v1 import gateway_pb2 as pb
from skycaption.gateway.v1.gateway_pb2_grpc import GatewayServiceStub
from skycaption.modes import Shape

if TYPE_CHECKING:
    from skycaption.ingest.report import Progress


def request(
    text: str | None,
    finder: Finder | None,
    before: When,
    after: When,
    filter: Filter,
    min_match: float,
    shape: Shape | str | None = None,
    size: str | None = None,
) -> pb.ChangesRequest:
    return pb.ChangesRequest(
        text=text or "",
        finder=finder.without_pictures() if finder else None,
        before=items_of(before).message(),
        after=items_of(after).message(),
        filter=filter.message(),
        min_match=min_match,
        shape=finding.shape_message(shape),
        size=size or "",
    )


def whole_page(stub: GatewayServiceStub, progress: "Progress | None", asked: pb.ChangesRequest) -> pb.ChangesResponse:
    """Asks again for as long as it is pending."""
    while (page := stub.Changes(asked)).pending:
        asked.page_token = page.next_page_token
        if progress:
            progress.comparing(page.done)
    return page


def joined(first: pb.ChangesResponse, later: Iterable[pb.ChangesResponse], notes: Sequence[str] = ()) -> Changes:
    """`notes` are the client's own, which reading the pages may add to."""
    changes = [Change.of(each) for page in chain([first], later) for each in page.changes]
    changes.sort(key=lambda each: -each.match)
    ground = json.loads(first.compared.ground or "null")
    return Changes(tuple(changes), Compared.of(first.compared), (*first.notes, *notes), first.by_object, ground)
