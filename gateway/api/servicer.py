"""The public gRPC face."""

from typing import TYPE_CHECKING

import grpc

from gateway.api import examples, ingest
from gateway.api.backends import Backends
from gateway.api.described import Shapes
from gateway.api.detection import finding, own_detector
from gateway.api.detection.changes import changes
from gateway.api.detection.reviewing import review
from gateway.api.detection.teaching import teach
from gateway.api.detection.zones import count_by_zone
from gateway.api.paging import Pages
from gateway.api.search import search
from gateway.api.settings import GatewaySettings
from skycaption import limits
from skycaption.errors import InvalidInputError
from skycaption.gateway.v1 import gateway_pb2 as pb
from skycaption.gateway.v1.gateway_pb2_grpc import GatewayServiceServicer
from skycaption.matcher.v1 import matcher_pb2 as matcher
from skycaption.rpc import checks
from skycaption.runtime.lazy import Lazy
from skycaption.runtime.recent import Recent

if TYPE_CHECKING:
    from gateway.api.describing import Describing

Context = grpc.ServicerContext


class GatewayServicer(GatewayServiceServicer):
    def __init__(self, backends: Backends, settings: GatewaySettings) -> None:
        self._backends = backends
        self._matcher = backends.matchers.any
        self._shapes = Shapes(backends)
        self._changes = Recent[pb.ChangesResponse](2)
        self._describing = Lazy(lambda: _load_describing(backends, settings))

    def Search(self, request: pb.SearchRequest, context: Context) -> pb.SearchResponse:
        return search(self._backends, request)

    def Find(self, request: pb.FindRequest, context: Context) -> pb.FindResponse:
        return finding.find(self._backends, request)

    def DrawWindows(self, request: pb.DrawWindowsRequest, context: Context) -> pb.DrawWindowsResponse:
        return own_detector.draw_windows(self._backends, request)

    def LookCloser(self, request: pb.LookCloserRequest, context: Context) -> pb.LookCloserResponse:
        return finding.look_closer(self._backends, request)

    def Teach(self, request: pb.TeachRequest, context: Context) -> pb.TeachResponse:
        return teach(self._backends, request)

    def Review(self, request: pb.ReviewRequest, context: Context) -> pb.ReviewResponse:
        return review(self._backends, request)

    def DrawSample(self, request: pb.DrawSampleRequest, context: Context) -> pb.DrawSampleResponse:
        return finding.draw_sample(self._backends, request)

    def Changes(self, request: pb.ChangesRequest, context: Context) -> pb.ChangesResponse:
        return changes(self._backends, request, self._changes)

    def CountByZone(self, request: pb.CountByZoneRequest, context: Context) -> pb.CountByZoneResponse:
        return count_by_zone(request)

    def CaptionImage(self, request: pb.CaptionImageRequest, context: Context) -> pb.CaptionImageResponse:
        (description,) = examples.describe(self._backends, [request.image])
        return pb.CaptionImageResponse(captions=description.captions)

    def DescribeImage(self, request: pb.DescribeImageRequest, context: Context) -> pb.DescribeImageResponse:
        return self._describing.get().answer(request)

    def AddImage(self, request: pb.AddImageRequest, context: Context) -> pb.AddImageResponse:
        result = ingest.add(self._backends, request)
        return pb.AddImageResponse(outcome=result.outcome, source=result.source)

    def PlanSources(self, request: pb.PlanSourcesRequest, context: Context) -> pb.PlanSourcesResponse:
        return pb.PlanSourcesResponse(results=ingest.plan(self._backends, request.entries))

    def StageTiles(self, request: pb.StageTilesRequest, context: Context) -> pb.StageTilesResponse:
        return pb.StageTilesResponse(side=ingest.stage(self._backends, request.tiles))

    def StageDescriptions(self, request: pb.StageDescriptionsRequest, context: Context) -> pb.StageDescriptionsResponse:
        ingest.stage_described(self._backends, self._shapes, request)
        return pb.StageDescriptionsResponse()

    def PublishSources(self, request: pb.PublishSourcesRequest, context: Context) -> pb.PublishSourcesResponse:
        return pb.PublishSourcesResponse(results=ingest.publish(self._backends, request.publications))

    def GetSource(self, request: pb.GetSourceRequest, context: Context) -> pb.GetSourceResponse:
        checks.source(request.source)
        return pb.GetSourceResponse(
            source=self._matcher.GetSource(matcher.GetSourceRequest(source=request.source)).source
        )

    def UpdateSource(self, request: pb.UpdateSourceRequest, context: Context) -> pb.UpdateSourceResponse:
        return pb.UpdateSourceResponse(source=ingest.update(self._backends, request))

    def ListSources(self, request: pb.ListSourcesRequest, context: Context) -> pb.ListSourcesResponse:
        wanted = request.filter
        if wanted.areas or wanted.HasField("since") or wanted.HasField("before"):
            raise InvalidInputError("Place and time belong to items, not sources. List the items instead.")
        pages, size, after = _page(request)
        page = self._matcher.ListSources(
            matcher.ListSourcesRequest(filter=wanted, page_size=size, after=after, pruned=request.pruned)
        )
        return pb.ListSourcesResponse(sources=page.sources, next_page_token=pages.token(page.last) if page.last else "")

    def DeleteSources(self, request: pb.DeleteSourcesRequest, context: Context) -> pb.DeleteSourcesResponse:
        checks.count(request.sources, limits.SOURCES_PER_CALL, "sources")
        for source in request.sources:
            checks.source(source)
        reply = self._matcher.DeleteSources(
            matcher.DeleteSourcesRequest(sources=request.sources, keep_as_pruned=request.keep_as_pruned)
        )
        return pb.DeleteSourcesResponse(deleted=reply.deleted)

    def GetItems(self, request: pb.GetItemsRequest, context: Context) -> pb.GetItemsResponse:
        checks.count(request.ids, limits.PAGE, "items")
        for item_id in request.ids:
            checks.item_id(item_id)
        reply = self._matcher.GetItems(matcher.GetItemsRequest(ids=request.ids, parts=request.parts))
        return pb.GetItemsResponse(items=reply.items)

    def ListItems(self, request: pb.ListItemsRequest, context: Context) -> pb.ListItemsResponse:
        pages, size, after = _page(request)
        page = self._matcher.ListItems(
            matcher.ListItemsRequest(filter=request.filter, page_size=size, after=after, parts=request.parts)
        )
        return pb.ListItemsResponse(items=page.items, next_page_token=pages.token(page.last) if page.last else "")

    def GetOverview(self, request: pb.GetOverviewRequest, context: Context) -> pb.GetOverviewResponse:
        return pb.GetOverviewResponse(overview=self._matcher.GetOverview(matcher.GetOverviewRequest()).overview)

    def GetStatus(self, request: pb.GetStatusRequest, context: Context) -> pb.GetStatusResponse:
        status = self._matcher.GetStatus(matcher.GetStatusRequest()).status
        return pb.GetStatusResponse(status=status, device=self._backends.device() if request.with_device else "")


def _load_describing(backends: Backends, settings: GatewaySettings) -> "Describing":
    # Imported here, as its HTML libraries would slow the start of every other command.
    from gateway.api.describing import Describing

    return Describing(backends, settings)


def _page(request: pb.ListSourcesRequest | pb.ListItemsRequest) -> tuple[Pages, int, int]:
    """A listing's tokens, its page size, and the position to start after."""
    checks.search_filter(request.filter)
    checks.count(request.page_size, limits.PAGE, "rows of a page")
    pages = Pages("Q", request.filter)
    after = pages.position(request.page_token)[0] if request.page_token else 0
    return pages, request.page_size or limits.DEFAULT_PAGE, after
