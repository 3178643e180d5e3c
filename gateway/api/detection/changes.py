"""Changes between two dates. Every shard can read the whole catalog, so one of them compares all the ground."""

import math
from collections.abc import Iterable, Iterator

import shapely

from gateway.api.backends import Backends
from gateway.api.detection import detecting, finding
from gateway.api.paging import Pages
from skycaption import limits
from skycaption.common.v1.changes_pb2 import CHANGE_KIND_APPEARED, CHANGE_KIND_VANISHED, Change, Contrast
from skycaption.common.v1.things_pb2 import Cutout, EncodedThingQuery, Finder, Shape
from skycaption.encoder.v1.encoder_pb2 import GetContrastRequest
from skycaption.errors import InvalidInputError
from skycaption.gateway.v1 import gateway_pb2 as pb
from skycaption.matcher.v1 import matcher_pb2 as matcher
from skycaption.rpc import checks, wire
from skycaption.runtime.recent import Recent
from skycaption.text.change_words import ChangeWords, read_change
from skycaption.text.negation import read_wish
from skycaption.values import CELL_WIDTH
from skycaption.zones.overlay import square_metres
from skycaption.zones.tally import parsed

_START = matcher.GroupCursor(score=math.inf)
_PAGE_BYTES = limits.MESSAGE_BYTES // 2


def changes(backends: Backends, request: pb.ChangesRequest, kept: Recent[pb.ChangesResponse]) -> pb.ChangesResponse:
    """`kept` has the objects of the latest requests that have a next page."""
    with_ground, is_first = request.with_ground, not request.page_token
    request.with_ground = with_ground or bool(request.filter.areas)
    reply = _page(backends, request, kept)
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


def _page(backends: Backends, request: pb.ChangesRequest, kept: Recent[pb.ChangesResponse]) -> pb.ChangesResponse:
    size, token, cutouts = request.page_size or limits.CHANGES_PAGE, request.page_token, list(request.cutouts)
    request.page_size, request.page_token = 0, ""
    request.ClearField("cutouts")
    checks.count(size, limits.CHANGES_PAGE, "changes of a page")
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
            objects.part(token, cutouts, reply)
        else:
            objects.ranked(token, size, kept, reply)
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
    asked.page_size, asked.with_ground = size, request.with_ground and not token
    asked.lessons.extend(finding.without_pictures(request.finder))
    if token:
        asked.last.doubt, asked.last.x, asked.last.y = pages.position(token)
    page = backends.matchers.any.Compare(asked)
    reply.MergeFrom(
        pb.ChangesResponse(changes=page.changes, count=page.count, compared=page.compared, notes=page.notes, done=1)
    )
    if page.HasField("last"):
        reply.next_page_token = pages.token(page.last.doubt, page.last.x, page.last.y)
    return reply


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
        self._listing = matcher.ListBlockPairsRequest(dates=dates, sought=matcher.Sought(query=sought.query))
        for date in (request.before, request.after):
            asked = matcher.ShortlistRequest(query=sought.query.tile, filter=date)
            asked.filter.areas.extend(request.filter.areas)
            self._listing.sought.items.MergeFrom(backends.matchers.shortlist(asked).items)

    def ranked(self, token: str, size: int, kept: Recent[pb.ChangesResponse], into: pb.ChangesResponse) -> None:
        """A page of the changes of all the ground, best first."""
        pages, run = Pages("q", self._request), finding.run_of(self._backends, self._listing, self._request).encode()
        (start,) = pages.position(token) if token else (0,)
        whole, room = kept.get(run, self._whole) if token else self._whole(), _PAGE_BYTES
        into.MergeFrom(pb.ChangesResponse(compared=whole.compared, notes=whole.notes, windows=whole.windows))
        into.by_object, into.count, into.done = True, len(whole.changes), 1
        for position, change in enumerate(whole.changes[start:], start):
            if len(into.changes) == size or room < 0:
                into.next_page_token = pages.token(position)
                kept.put(run, whole)
                break
            into.changes.append(change)
            room -= change.ByteSize()

    def _whole(self) -> pb.ChangesResponse:
        whole, last = pb.ChangesResponse(), _START
        self._tell(self._listed(None), whole)
        while True:
            whole.changes.extend(self._changes_in(listed := self._listed(last), ()))
            if not listed.HasField("last"):
                whole.changes.sort(key=lambda each: -each.match)
                return whole
            last = listed.last

    def part(self, token: str, cutouts: Iterable[Cutout], into: pb.ChangesResponse) -> None:
        """The plan, or the changes of the next blocks."""
        pages, last = Pages("dqqQ", self._request), _START
        if token:
            score, key, part, count = pages.position(token)
            listed = self._listed(matcher.GroupCursor(score=score, key=key, part=part))
            into.changes.extend(sorted(self._changes_in(listed, cutouts), key=lambda each: -each.match))
            into.count, into.done, last = count + len(into.changes), listed.done, listed.last
        else:
            listed = self._listed(None)
            into.run = finding.run_of(self._backends, self._listing, self._request)
        self._tell(listed, into)
        if not token or listed.HasField("last"):
            into.next_page_token = pages.token(last.score, last.key, last.part, into.count)
            if self._request.reads_files:
                ahead = self._listed(last).pairs
                into.wanted.extend(detecting.wanted(block for pair in ahead for block in (*pair.before, pair.after)))

    def _listed(self, after: matcher.GroupCursor | None) -> matcher.ListBlockPairsResponse:
        asked = matcher.ListBlockPairsRequest(dates=self._dates, sought=self._listing.sought, after=after)
        return self._backends.matchers.any.ListBlockPairs(asked)

    def _changes_in(self, listed: matcher.ListBlockPairsResponse, cutouts: Iterable[Cutout]) -> Iterator[Change]:
        detecting.look_at(self._backends, self._sought, [[*each.before, each.after] for each in listed.pairs], cutouts)
        for pair in listed.pairs:
            asked = matcher.CompareObjectsRequest(dates=self._dates, sought=self._sought, pair=pair)
            asked.sought.query.cue.Clear()
            yield from self._backends.matchers.any.CompareObjects(asked).changes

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
