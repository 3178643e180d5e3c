"""Changes between two dates. Every shard can read the whole catalog, so one of them compares all the ground."""

from gateway.api import finding
from gateway.api.backends import Backends
from gateway.api.paging import Pages
from skycaption import limits
from skycaption.common.v1.changes_pb2 import CHANGE_KIND_APPEARED, CHANGE_KIND_VANISHED, Contrast
from skycaption.common.v1.things_pb2 import EncodedThingQuery, Finder, Shape
from skycaption.encoder.v1.encoder_pb2 import GetContrastRequest
from skycaption.errors import InvalidInputError
from skycaption.gateway.v1 import gateway_pb2 as pb
from skycaption.matcher.v1.matcher_pb2 import ChangeCursor, CompareRequest
from skycaption.rpc import checks, wire
from skycaption.text.change_words import ChangeWords, read_change
from skycaption.text.negation import read_wish
from skycaption.values import CELL_WIDTH


def changes(backends: Backends, request: pb.ChangesRequest) -> pb.ChangesResponse:
    size, token = request.page_size or limits.CHANGES_PAGE, request.page_token
    request.page_size, request.page_token = 0, ""
    checks.count(size, limits.CHANGES_PAGE, "changes of a page")
    _check_dates(request)
    backends.require_cells()
    pages = Pages("ddd", request)
    asked = CompareRequest(
        before=request.before,
        after=request.after,
        filter=request.filter,
        min_match=finding.least_match(request),
        page_size=size,
        mixed_colours=request.mixed_colours,
        with_ground=request.with_ground and not token,
        lessons=finding.without_pictures(request.finder),
    )
    if token:
        asked.last.doubt, asked.last.x, asked.last.y = pages.position(token)
    asked.contrast.CopyFrom(backends.encoder.GetContrast(GetContrastRequest()).contrast)
    words, notes = _read(request.text), []
    if words.thing or request.finder.ByteSize():
        asked.query.CopyFrom(_wanted(backends, words.thing, request.finder, asked.contrast))
        if words.appeared != words.vanished:
            asked.kind = CHANGE_KIND_APPEARED if words.appeared else CHANGE_KIND_VANISHED
            what = repr(words.thing) if words.thing else "the finder's things"
            notes.append(f"Read as {what}, and only what {'appeared' if words.appeared else 'vanished'}.")
    page = backends.matchers.any.Compare(asked)
    last: ChangeCursor = page.last
    return pb.ChangesResponse(
        changes=page.changes,
        next_page_token=pages.token(last.doubt, last.x, last.y) if page.HasField("last") else "",
        count=page.count,
        compared=page.compared,
        notes=[*notes, *page.notes],
    )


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
    """As for `find`, except that a kind of cover, buildings too, is read by the cover's probe and nothing else."""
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
