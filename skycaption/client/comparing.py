"""The client's part of `changes`: the request, and joining its pages."""

import json

from skycaption.client import finding
from skycaption.client.changes import Change, Changes, Compared
from skycaption.client.dates import When, items_of
from skycaption.client.finders import Finder
from skycaption.client.queries import Filter
from skycaption.gateway.v1 import gateway_pb2 as pb
from skycaption.gateway.v1.gateway_pb2_grpc import GatewayServiceStub


def request(
    text: str | None, finder: Finder | None, before: When, after: When, filter: Filter, min_match: float
) -> pb.ChangesRequest:
    return pb.ChangesRequest(
        text=text or "",
        finder=finder.without_pictures() if finder else None,
        before=items_of(before).message(),
        after=items_of(after).message(),
        filter=filter.message(),
        min_match=min_match,
    )


def one_page(stub: GatewayServiceStub, asked: pb.ChangesRequest, finder: Finder | None) -> pb.ChangesResponse:
    return finding.ask_with_finder(stub, stub.Changes, asked, finder)


def all_pages(stub: GatewayServiceStub, asked: pb.ChangesRequest, finder: Finder | None) -> Changes:
    first = page = one_page(stub, asked, finder)
    changes = list(map(Change.of, page.changes))
    while page.next_page_token:
        asked.page_token = page.next_page_token
        page = stub.Changes(asked)
        changes += map(Change.of, page.changes)
    ground = json.loads(first.compared.ground or "null")
    return Changes(tuple(changes), Compared.of(first.compared), tuple(first.notes), ground)
