"""The client's part of `find` and `teach`: joining pages, and all that opens a file."""

import json
import os
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from importlib.util import find_spec
from typing import TypeVar

from skycaption import limits
from skycaption.client import samples
from skycaption.client.finders import Finder, Quality, Taught
from skycaption.client.queries import Filter
from skycaption.client.results.things import Estimate, Searched, Thing, Things
from skycaption.common.v1 import archive_pb2, things_pb2
from skycaption.errors import InvalidInputError, ModelMismatchError, NotFoundError, needing
from skycaption.gateway.v1 import gateway_pb2 as pb
from skycaption.gateway.v1.gateway_pb2_grpc import GatewayServiceStub
from skycaption.layers.marks import Mark
from skycaption.modes import Shape
from skycaption.rpc import checks

# For each picture that the server may have to look at.
_SECONDS_A_PICTURE = 4

_Request = TypeVar("_Request", pb.FindRequest, pb.ChangesRequest)
_Response = TypeVar("_Response", pb.FindResponse, pb.ChangesResponse)


def find_request(
    text: str | None,
    finder: Finder | None,
    filter: Filter,
    min_match: float,
    shape: Shape | str | None,
    *,
    quick: bool = False,
    size: str | None = None,
    all_dates: bool = False,
) -> pb.FindRequest:
    checks.least_match(min_match)
    return pb.FindRequest(
        text=text or "",
        finder=finder.without_pictures() if finder else None,
        filter=filter.message(),
        min_match=min_match,
        shape=shape_message(shape),
        quick=quick,
        size=size or "",
        all_dates=all_dates,
    )


def shape_message(shape: Shape | str | None) -> things_pb2.Shape.ValueType:
    if shape is not None and shape not in list(Shape):
        raise InvalidInputError(f"{shape!r} is not a shape. Use objects or areas.")
    return things_pb2.Shape.Value(f"SHAPE_{(shape or 'unspecified').upper()}")


def one_page(stub: GatewayServiceStub, request: pb.FindRequest, finder: Finder | None) -> pb.FindResponse:
    return ask_with_finder(stub, stub.Find, request, finder)


def ask_with_finder(
    stub: GatewayServiceStub, call: Callable[[_Request], _Response], request: _Request, finder: Finder | None
) -> _Response:
    """If another model or release learnt the finder, it is first taught to this one, and so left in the request."""
    try:
        return call(request)
    except ModelMismatchError:
        if not finder:
            raise
    request.finder.CopyFrom(teach(stub, finder, "", [], Filter(), 0).finder.without_pictures())
    return call(request)


def first_page(
    stub: GatewayServiceStub, request: pb.FindRequest, finder: Finder | None, into: Things
) -> pb.FindResponse:
    """What it tells of the whole search goes `into` the result."""
    learnt = request.finder.learnt.SerializeToString()
    page = one_page(stub, request, finder)
    into.notes += page.notes
    into.extended, into.taught_again = page.extended, request.finder.learnt.SerializeToString() != learnt
    into.without_place, into.without_time = page.left_out.without_place, page.left_out.without_time
    into.searched, into.partial = Searched.of(page.searched), tuple(page.partial)
    into.estimate = Estimate.of(page.estimate)
    into.ground = json.loads(page.searched.ground or "null")
    return page


def later_pages(call: Callable[[_Request], _Response], request: _Request, page: _Response) -> Iterator[_Response]:
    while page.next_page_token:
        request.page_token = page.next_page_token
        yield (page := call(request))


def reads_files() -> bool:
    """Whether this installation can. The light client cannot."""
    return all(map(find_spec, ("rasterio", "shapely", "platformdirs", "PIL")))


def teach(
    stub: GatewayServiceStub,
    finder: Finder | None,
    text: str,
    marks: Sequence[Mark],
    filter: Filter,
    questions: int,
    lessons: Sequence[things_pb2.Lesson] = (),
    read: Callable[[Sequence[things_pb2.Cutout]], list[things_pb2.Cutout]] | None = None,
) -> Taught:
    """It opens no file, but can `read` the pictures that the archive keeps too coarsely."""
    if not 0 <= questions <= limits.QUESTIONS:
        raise InvalidInputError(f"questions is {questions:,}, and must be from 0 to {limits.QUESTIONS}.")
    request = pb.TeachRequest(
        finder=finder.message if finder else None,
        text=text,
        marks=[mark.message() for mark in marks],
        lessons=lessons,
        filter=filter.message(),
        questions=questions,
        reads_files=read is not None,
    )
    pictures = len(lessons) + len(request.finder.lessons)
    ask = partial(stub.Teach, timeout=_SECONDS_A_PICTURE * pictures if pictures > 150 else None)
    reply = ask(request)
    if read and reply.wanted:
        request.reads_files = False
        request.cutouts.extend(read(reply.wanted))
        reply = ask(request)
    return Taught(
        Finder(reply.finder),
        Quality(**{name: getattr(reply.quality, name) for name in Quality.__slots__}),
        tuple(map(Thing.of, reply.questions)),
        tuple(marks[position] for position in reply.unplaced),
    )


def untaught(finder: Finder | None, text: str) -> Taught | None:
    """A finder that has nothing to learn from, and can be sampled by its words. None if it has marks."""
    if finder and finder.message.lessons:
        return None
    if not (words := text.strip() or (finder and finder.text)):
        raise InvalidInputError("Say what the sample is to count. Give words, such as 'swimming pool', or marks.")
    message = things_pb2.Finder(text=words, samples=finder.message.samples if finder else ())
    return Taught(Finder(message), Quality(0, 0, 0, 0), (), ())


def with_sample(stub: GatewayServiceStub, taught: Taught, filter: Filter, count: int, things: Things) -> Taught:
    """`things` are its finder's under that filter, down to the doubtful ones."""
    drawn, squares = samples.draw(stub, taught.finder.without_pictures(), filter, count, things)
    message = things_pb2.Finder()
    message.CopyFrom(taught.finder.message)
    message.samples.extend(drawn)
    return replace(taught, finder=Finder(message), sample=squares)


def with_pictures(stub: GatewayServiceStub, marks: Sequence[Mark]) -> tuple[list[Mark], list[things_pb2.Lesson]]:
    """The marks that the server can place, and those in files that it lacks, with their pictures."""
    if len(marks) > limits.MARKS:
        raise InvalidInputError(f"{len(marks):,} marks are over the limit of {limits.MARKS:,}. Use fewer.")
    files = {name for name in {mark.source for mark in marks if mark.x is not None} if _only_a_file(stub, name)}
    in_files: dict[str, list[Mark]] = defaultdict(list)
    indexed: list[Mark] = []
    for mark in marks:
        (in_files[mark.source] if mark.source in files and mark.x is not None else indexed).append(mark)
    return indexed, [lesson for source, own in in_files.items() for lesson in _cut(source, own)]


def _only_a_file(stub: GatewayServiceStub, source: str) -> bool:
    if not (os.path.isabs(source) and os.path.isfile(source)):  # noqa: PTH113, PTH117
        return False
    try:
        stub.GetSource(pb.GetSourceRequest(source=archive_pb2.SourceRef(id=source)))
    except NotFoundError:
        return True
    except InvalidInputError:
        # It is in several namespaces.
        return False
    return False


def _cut(source: str, marks: Sequence[Mark]) -> list[things_pb2.Lesson]:
    with needing("skycaption-client[files]"):
        from skycaption.client.detection.cutouts import lessons_in_file

    return lessons_in_file(source, marks)
