"""The matcher's gRPC face."""

import hashlib

import grpc

from matcher_svc.catalog.read import reading
from matcher_svc.catalog.read.overview import overview
from matcher_svc.catalog.rows import source_message
from matcher_svc.catalog.write import publishing, staging, tile_reuse
from matcher_svc.catalog.write.pruned import list_pruned
from matcher_svc.service import Matcher
from skycaption.errors import NotFoundError
from skycaption.matcher.v1 import matcher_pb2 as pb
from skycaption.matcher.v1.matcher_pb2_grpc import MatcherServiceServicer
from skycaption.rpc import wire
from skycaption.values import Bag, WordVectors

Context = grpc.ServicerContext


class MatcherServicer(MatcherServiceServicer):
    def __init__(self, matcher: Matcher) -> None:
        self._matcher = matcher

    def Search(self, request: pb.SearchRequest, context: Context) -> pb.SearchResponse:
        # Imported here, as it loads numba, which calls about the catalog do not need.
        from matcher_svc.search.search import Search

        search = Search(
            query=wire.unpack_query(request.query),
            k=request.k,
            filter=request.filter,
            after=(request.after.score, bytes.fromhex(request.after.id)) if request.HasField("after") else None,
            min_score=request.min_score if request.HasField("min_score") else None,
            keep_overlaps=request.keep_overlaps,
            rejected=tuple(map(bytes.fromhex, request.rejected_ids)),
            name=_name_of(request) if request.HasField("after") else None,
        )
        hits, left_out = self._matcher.search(search)
        shard = self._matcher.shard
        return pb.SearchResponse(hits=hits, left_out=left_out, shard=shard.index, shards=shard.count)

    def Shortlist(self, request: pb.ShortlistRequest, context: Context) -> pb.ShortlistResponse:
        return self._matcher.shortlist(request)

    def ListGroups(self, request: pb.ListGroupsRequest, context: Context) -> pb.ListGroupsResponse:
        return self._matcher.list_groups(request)

    def FindThings(self, request: pb.FindThingsRequest, context: Context) -> pb.FindThingsResponse:
        return self._matcher.find_things(request)

    def Survey(self, request: pb.SurveyRequest, context: Context) -> pb.SurveyResponse:
        return self._matcher.survey(request)

    def DrawSquares(self, request: pb.DrawSquaresRequest, context: Context) -> pb.DrawSquaresResponse:
        return self._matcher.draw_squares(request)

    def ListBlocks(self, request: pb.ListBlocksRequest, context: Context) -> pb.ListBlocksResponse:
        return self._matcher.list_blocks(request)

    def DrawWindows(self, request: pb.DrawWindowsRequest, context: Context) -> pb.DrawWindowsResponse:
        return self._matcher.draw_windows(request)

    def PlaceThings(self, request: pb.PlaceThingsRequest, context: Context) -> pb.PlaceThingsResponse:
        return self._matcher.place_things(request)

    def PlaceMarks(self, request: pb.PlaceMarksRequest, context: Context) -> pb.PlaceMarksResponse:
        from matcher_svc.things.marks import place_marks

        with self._matcher.read() as connection:
            return place_marks(connection, request)

    def GetLessonCells(self, request: pb.GetLessonCellsRequest, context: Context) -> pb.GetLessonCellsResponse:
        from matcher_svc.things.marks import lesson_cells

        with self._matcher.read() as connection:
            return lesson_cells(connection, request.lessons)

    def Compare(self, request: pb.CompareRequest, context: Context) -> pb.CompareResponse:
        return self._matcher.compare(request)

    def ComparePart(self, request: pb.ComparePartRequest, context: Context) -> pb.ComparePartResponse:
        return self._matcher.compare_part(request, context.is_active)

    def KeepPart(self, request: pb.KeepPartRequest, context: Context) -> pb.KeepPartResponse:
        return self._matcher.keep_part(request)

    def ListBlockPairs(self, request: pb.ListBlockPairsRequest, context: Context) -> pb.ListBlockPairsResponse:
        return self._matcher.list_block_pairs(request)

    def CompareObjects(self, request: pb.CompareObjectsRequest, context: Context) -> pb.CompareObjectsResponse:
        return self._matcher.compare_objects(request, context.is_active)

    def MeasureDistances(self, request: pb.MeasureDistancesRequest, context: Context) -> pb.MeasureDistancesResponse:
        from matcher_svc.distances import distances

        bags, vectors = wire.unpack_bags(request.sentences)
        return pb.MeasureDistancesResponse(distances=distances(bags[0], bags[1:], vectors) if bags else [])

    def Plan(self, request: pb.PlanRequest, context: Context) -> pb.PlanResponse:
        with self._matcher.read(create=True) as connection:
            return pb.PlanResponse(results=[publishing.plan(connection, entry) for entry in request.entries])

    def Stage(self, request: pb.StageRequest, context: Context) -> pb.StageResponse:
        bags, vectors = _unpack(request.captions)
        staged = staging.Staged([tile for tile in request.tiles if tile.HasField("description")], bags)
        with self._matcher.write() as write:
            staging.store_words(write, vectors)
            staged.store(write)
            tile_reuse.reuse_tiles(write, [tile for tile in request.tiles if not tile.HasField("description")])
        return pb.StageResponse()

    def Publish(self, request: pb.PublishRequest, context: Context) -> pb.PublishResponse:
        bags, vectors = _unpack(request.captions)
        with self._matcher.write() as write:
            staging.store_words(write, vectors)
            self._matcher.published_tiles += sum(len(each.windows) for each in request.publications)
            return pb.PublishResponse(results=publishing.publish(write, request.publications, bags))

    def GetSource(self, request: pb.GetSourceRequest, context: Context) -> pb.GetSourceResponse:
        with self._matcher.read() as connection:
            row = reading.find_source(connection, request.source)
        if row is None:
            raise NotFoundError(f"The archive has no source {request.source.id!r}. List the sources to see their ids.")
        return pb.GetSourceResponse(source=source_message(row))

    def ListSources(self, request: pb.ListSourcesRequest, context: Context) -> pb.ListSourcesResponse:
        page = list_pruned if request.pruned else reading.list_sources
        with self._matcher.read() as connection:
            sources, last = page(connection, request.filter, request.page_size, request.after)
        return pb.ListSourcesResponse(sources=sources, last=last)

    def DeleteSources(self, request: pb.DeleteSourcesRequest, context: Context) -> pb.DeleteSourcesResponse:
        with self._matcher.write(create=False) as write:
            deleted = publishing.delete(write, request.sources, keep_as_pruned=request.keep_as_pruned)
        return pb.DeleteSourcesResponse(deleted=deleted)

    def GetItems(self, request: pb.GetItemsRequest, context: Context) -> pb.GetItemsResponse:
        with self._matcher.read() as connection:
            ids = [bytes.fromhex(each) for each in request.ids]
            return pb.GetItemsResponse(items=reading.get_items(connection, ids, request.parts, self._matcher.traits))

    def ListItems(self, request: pb.ListItemsRequest, context: Context) -> pb.ListItemsResponse:
        with self._matcher.read() as connection:
            items, last = reading.list_items(
                connection, request.filter, request.page_size, request.after, request.parts, self._matcher.traits
            )
        return pb.ListItemsResponse(items=items, last=last)

    def GetOverview(self, request: pb.GetOverviewRequest, context: Context) -> pb.GetOverviewResponse:
        with self._matcher.read() as connection:
            return pb.GetOverviewResponse(overview=overview(connection))

    def GetStatus(self, request: pb.GetStatusRequest, context: Context) -> pb.GetStatusResponse:
        with self._matcher.read() as connection:
            return pb.GetStatusResponse(status=reading.status(connection))


def _name_of(request: pb.SearchRequest) -> bytes:
    """A hash of all that decides the ranking."""
    least = request.min_score if request.HasField("min_score") else None
    ranked = pb.SearchRequest(query=request.query, filter=request.filter, min_score=least)
    return hashlib.sha256(ranked.SerializeToString(deterministic=True)).digest()


def _unpack(captions: pb.EncodedCaptions) -> tuple[dict[str, Bag], WordVectors]:
    bags, vectors = wire.unpack_bags(captions.encoded)
    return dict(zip(captions.texts, bags, strict=True)), vectors
