"""Changes between two dates. One shard plans the comparison and gathers it, and all of them compare its parts."""

import hashlib
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import shapely

from gateway.api.backends import Backends
from gateway.api.detection import detecting, finding, pacing
from gateway.api.paging import Pages
from skycaption import limits
from skycaption.common.v1.changes_pb2 import (
    CHANGE_KIND_APPEARED,
    CHANGE_KIND_UNSPECIFIED,
    CHANGE_KIND_VANISHED,
    Change,
    Contrast,
)
from skycaption.common.v1.things_pb2 import Cutout, EncodedThingQuery, Finder, Shape
from skycaption.encoder.v1.encoder_pb2 import GetContrastRequest
from skycaption.errors import InvalidInputError
from skycaption.gateway.v1 import gateway_pb2 as pb
from skycaption.matcher.v1 import matcher_pb2 as matcher
from skycaption.matcher.v1.matcher_pb2_grpc import MatcherServiceStub
from skycaption.rpc import checks, wire
from skycaption.runtime.recent import Recent
from skycaption.text.change_words import ChangeWords, read_change
from skycaption.text.negation import read_wish
from skycaption.values import CELL_WIDTH
from skycaption.zones.overlay import square_metres
from skycaption.zones.tally import parsed

_PAGE_BYTES = limits.MESSAGE_BYTES // 2


class _Page(NamedTuple):
    """What tells a request's pages apart. It is `fresh` in the very first call, which must see every write so far."""

    token: str
    size: int
    cutouts: Sequence[Cutout]
    fresh: bool


class _PendingError(Exception):
    """The cells are not all compared yet, and the call has taken long enough. Its argument is the share that is."""


def changes(backends: Backends, request: pb.ChangesRequest, kept: Recent[pb.ChangesResponse]) -> pb.ChangesResponse:
    """`kept` has the objects of the latest requests that have a next page."""
    token, size, cutouts = request.page_token, request.page_size or limits.CHANGES_PAGE, list(request.cutouts)
    with_ground, request.with_ground = request.with_ground, request.with_ground or bool(request.filter.areas)
    for name in ("page_token", "page_size", "cutouts"):
        request.ClearField(name)
    again = Pages("", request).token()
    is_first = token in ("", again)
    try:
        reply = _page(backends, request, _Page("" if is_first else token, size, cutouts, fresh=not token), kept)
    except _PendingError as pending:
        return pb.ChangesResponse(pending=True, done=pending.args[0], next_page_token=token or again)
    compared = reply.compared
    # The matcher compares whole tiles, but changes are listed only for the ground within the areas.
    if request.filter.areas and compared.HasField("square_metres"):
        compared.ClearField("square_metres")
        if is_first:
            parts = shapely.get_parts(parsed([compared.ground], "The ground"))
            compared.square_metres = round(square_metres(parts).sum(), 1)
    if not with_ground:
        compared.ClearField("ground")
    return reply


def _page(
    backends: Backends, request: pb.ChangesRequest, page: _Page, kept: Recent[pb.ChangesResponse]
) -> pb.ChangesResponse:
    checks.count(page.size, limits.CHANGES_PAGE, "changes of a page")
    _check_dates(request)
    backends.require_cells()
    if request.reads_files and not request.in_parts:
        raise InvalidInputError("Cutouts are asked for part by part. Set 'in_parts' too, or not 'reads_files'.")
    asked = matcher.CompareRequest(
        before=request.before,
        after=request.after,
        filter=request.filter,
        min_match=finding.least_match(request),
        mixed_colours=request.mixed_colours,
        with_ground=request.with_ground,
        contrast=backends.encoder.GetContrast(GetContrastRequest()).contrast,
    )
    words, reply = _read(request.text), pb.ChangesResponse()
    is_named = bool(words.thing or request.finder.ByteSize())
    if is_named and words.appeared != words.vanished:
        asked.kind = CHANGE_KIND_APPEARED if words.appeared else CHANGE_KIND_VANISHED
        what = repr(words.thing) if words.thing else "the finder's things"
        reply.notes.append(f"Read as {what}, and only what {'appeared' if words.appeared else 'vanished'}.")
    if is_named and (sought := _objects_sought(backends, request, words.thing)):
        objects = _Objects(backends, request, asked, sought)
        if request.in_parts:
            objects.part(page, reply)
        else:
            objects.ranked(page, kept, reply)
        return reply
    if request.shape == Shape.SHAPE_OBJECTS or request.size:
        raise InvalidInputError(
            "Only objects have a size, and this is compared as areas. Ask for objects too, or give no size."
            if is_named
            else "Objects need a name or a finder. Say what to look for, such as 'buildings'."
        )
    if is_named:
        asked.query.CopyFrom(_wanted(backends, words.thing, request.finder, asked.contrast))
    pages = Pages("ddd", request)
    asked.lessons.extend(finding.without_pictures(request.finder))
    _name(asked)
    asked.page_size, asked.fresh = page.size, page.fresh
    if page.token:
        asked.last.doubt, asked.last.x, asked.last.y = pages.position(page.token)
    told = _compared(backends, asked, in_parts=request.in_parts)
    reply.MergeFrom(
        pb.ChangesResponse(changes=told.changes, count=told.count, compared=told.compared, notes=told.notes, done=1)
    )
    if told.HasField("last"):
        reply.next_page_token = pages.token(told.last.doubt, told.last.x, told.last.y)
    return reply


def _name(asked: matcher.CompareRequest) -> None:
    asked.name = hashlib.sha256(asked.SerializeToString(deterministic=True)).digest()


def _compared(backends: Backends, asked: matcher.CompareRequest, *, in_parts: bool) -> matcher.CompareResponse:
    """Has the shards compare the parts that the comparison's keeper lacks."""
    keeper, pace = backends.matchers.keeper(asked.name), pacing.Pace()

    def compare(shard: MatcherServiceStub, part: matcher.Part) -> None:
        outcome = shard.ComparePart(matcher.ComparePartRequest(comparison=asked, part=part))
        keeper.KeepPart(matcher.KeepPartRequest(name=asked.name, outcome=outcome))

    is_late = False
    while (told := keeper.Compare(asked)).parts:
        if is_late:
            raise _PendingError(told.done)
        asked.fresh = False
        # Those that are under way when time is up are finished, so that no work is lost.
        in_time = (part for at, part in enumerate(told.parts) if not (at and in_parts and pace.is_late))
        list(backends.matchers.spread(compare, in_time))
        is_late = in_parts and pace.is_late
    return told


def _objects_sought(backends: Backends, request: pb.ChangesRequest, text: str) -> matcher.Sought | None:
    """None for areas. Unless told, those are ground, "trees" too, and whatever is not known as a thing to count."""
    if request.shape == Shape.SHAPE_AREAS or finding.encode(backends, text, request.finder, request.shape).extended:
        return None
    sought = finding.sought_of(backends, text, request.finder, request.filter, Shape.SHAPE_OBJECTS, request.size)
    if not (request.shape or sought.query.size.ByteSize() or request.finder.ByteSize()):
        return None
    sought.query.least_tile_score = finding.least_tile_score(request.finder)
    return sought


class _Objects:
    """One request by object. The matcher pairs the dates' blocks, and compares what the detector saw in them."""

    def __init__(
        self, backends: Backends, request: pb.ChangesRequest, dates: matcher.CompareRequest, sought: matcher.Sought
    ) -> None:
        self._backends, self._request, self._dates, self._sought = backends, request, dates, sought
        self._tallied = matcher.CompareRequest(tally_only=True)
        self._tallied.MergeFrom(dates)
        # Neither changes what can be compared, so a second pass with another takes the same plan.
        self._tallied.min_match, self._tallied.kind = limits.DEFAULT_MATCH, CHANGE_KIND_UNSPECIFIED
        _name(self._tallied)
        self._ground = matcher.Sought(query=sought.query, filters=[request.before, request.after])
        for date in self._ground.filters:
            date.areas.extend(request.filter.areas)

    def ranked(self, page: _Page, kept: Recent[pb.ChangesResponse], into: pb.ChangesResponse) -> None:
        """A page of the changes of all the ground, best first."""
        pages, plan = Pages("q", self._request), self._listed(None, fresh=page.fresh)
        (start,), run = pages.position(page.token) if page.token else (0,), self._run(plan).encode()
        whole, room = (page.token and kept.peek(run)) or self._whole(plan), _PAGE_BYTES
        into.MergeFrom(pb.ChangesResponse(compared=whole.compared, notes=whole.notes, windows=whole.windows))
        into.by_object, into.count, into.done = True, len(whole.changes), 1
        for position, change in enumerate(whole.changes[start:], start):
            if len(into.changes) == page.size or room < 0:
                into.next_page_token = pages.token(position)
                kept.put(run, whole)
                break
            into.changes.append(change)
            room -= change.ByteSize()

    def _whole(self, plan: matcher.ListBlockPairsResponse) -> pb.ChangesResponse:
        whole, reached = pb.ChangesResponse(), matcher.Reached(last=pacing.cursor_at())
        self._tell(plan, whole)
        while reached.HasField("last"):
            reached = self._compare(self._listed(reached.last), reached.last, (), whole)
        whole.changes.sort(key=lambda each: -each.match)
        return whole

    def part(self, page: _Page, into: pb.ChangesResponse) -> None:
        """The plan, or the changes of the next blocks."""
        pages, reached = Pages(f"Q{pacing.LAYOUT}", self._request), matcher.Reached(last=pacing.cursor_at())
        if page.token:
            count, *position = pages.position(page.token)
            listed = self._listed(after := pacing.cursor_at(*position))
            reached = self._compare(listed, after, page.cutouts, into)
            into.changes.sort(key=lambda each: -each.match)
            into.count, into.done = count + len(into.changes), reached.done
        else:
            into.run = self._run(listed := self._listed(None, fresh=page.fresh))
        self._tell(listed, into)
        if reached.HasField("last"):
            into.next_page_token = pages.token(into.count, *pacing.position_of(reached.last))
            if self._request.reads_files:
                into.wanted.extend(detecting.wanted(self._places(self._listed(reached.last))))

    def _run(self, plan: matcher.ListBlockPairsResponse) -> str:
        return finding.run_of(self._backends, plan.planned, self._dates, self._ground, self._request)

    def _listed(self, after: matcher.GroupCursor | None, *, fresh: bool = False) -> matcher.ListBlockPairsResponse:
        """The plan of the blocks builds on the tally of the cells, so that is made first if either is not kept."""
        asked = matcher.ListBlockPairsRequest(dates=self._tallied, sought=self._ground, after=after)
        asked.dates.fresh = asked.sought.fresh = fresh
        return self._backends.matchers.planned(
            lambda shard: shard.ListBlockPairs,
            asked,
            first=lambda: _compared(self._backends, asked.dates, in_parts=self._request.in_parts),
        )

    def _places(self, listed: matcher.ListBlockPairsResponse) -> Sequence[detecting.Place]:
        places = [[*pair.before, pair.after] if pair.before else [] for pair in listed.pairs]
        return detecting.fitting(places) if self._request.reads_files else places

    def _compare(
        self,
        listed: matcher.ListBlockPairsResponse,
        after: matcher.GroupCursor,
        cutouts: Iterable[Cutout],
        into: pb.ChangesResponse,
    ) -> matcher.Reached:
        def compare(shard: MatcherServiceStub, position: int) -> tuple[matcher.Reached, Sequence[Change]]:
            asked = matcher.CompareObjectsRequest(dates=self._dates, sought=self._sought, pair=listed.pairs[position])
            asked.sought.query.cue.Clear()
            return asked.pair.after.reached, shard.CompareObjects(asked).changes if asked.pair.before else ()

        sight = detecting.Sight(self._backends, self._sought, listed.planned, cutouts, self._backends.detections)
        return pacing.Pace(after.windows).gather(sight.each(self._places(listed), compare), into.changes.extend)

    def _tell(self, listed: matcher.ListBlockPairsResponse, into: pb.ChangesResponse) -> None:
        into.by_object, into.windows = True, listed.survey.windows
        into.compared.CopyFrom(listed.compared)
        into.notes.extend(finding.notes_on(listed.survey, self._request, self._sought, is_detected=True))


def _read(text: str) -> ChangeWords:
    words = read_change(checks.sentence(text, "query") if text.strip() else "")
    # The thing has lost its quotes, and the whole text may say "no longer there".
    if read_wish(words.thing).avoided and read_wish(text).avoided:
        raise InvalidInputError(
            "A comparison follows one kind of thing, and cannot rule another out. Name it alone, as in 'trees', or "
            "with what happened to it, as in 'new buildings' or 'trees that are gone'."
        )
    return words


def _wanted(backends: Backends, text: str, finder: Finder, contrast: Contrast) -> EncodedThingQuery:
    """As for a first look, except that a kind of cover, buildings too, is read by the cover's probe alone."""
    as_area = finding.encode(backends, text, finder, Shape.SHAPE_AREAS)
    wanted, probe = (wire.unpack_vector(rows).reshape(-1, CELL_WIDTH + 1) for rows in (as_area.wanted, contrast.cover))
    if not (probe == wanted[0]).all(1).any():
        return finding.encode(backends, text, finder, Shape.SHAPE_UNSPECIFIED)
    as_area.tile_weight = 0
    return as_area


def _check_dates(request: pb.ChangesRequest) -> None:
    before, after = request.before, request.after
    for name, date in (("before", before), ("after", after)):
        if not date.ByteSize():
            raise InvalidInputError(f"'{name}' is empty. Give a date such as 2022, a span, or a source.")
    for each in (before, after, request.filter):
        checks.search_filter(each)
    ends = [date.before.ToMicroseconds() for date in (before, after) if date.HasField("before")]
    if len(ends) == 2 and ends[0] > ends[1]:
        raise InvalidInputError("'before' ends later than 'after' does. Swap them.")
