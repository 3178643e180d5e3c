"""How a person's answers stand. It asks nothing of the detector, so it is quick even while a finder learns."""

from gateway.api.backends import Backends
from gateway.api.detection import finding, lessons
from skycaption.common.v1.things_pb2 import Finder, Shape
from skycaption.errors import ModelMismatchError
from skycaption.gateway.v1 import gateway_pb2 as pb
from skycaption.matcher.v1 import matcher_pb2 as matcher
from skycaption.rpc import checks


def review(backends: Backends, request: pb.ReviewRequest) -> pb.ReviewResponse:
    checks.marks(request.marks)
    for thing in request.things:
        checks.item_id(thing.item_id)
    sought = finding.ground_of(backends, request.finder, request.filter)
    placed = backends.matchers.any.PlaceMarks(matcher.PlaceMarksRequest(marks=request.marks, without_pictures=True))
    given = lessons.in_order([*sought.lessons, *placed.lessons], pictured=False)
    checks.lessons(given.lessons)
    latest = lessons.latest(given, extended=sought.query.extended)
    sought.ClearField("lessons")
    sought.lessons.extend(latest)
    asked = matcher.SurveyRequest(sought=sought, samples=request.finder.samples, with_rejected=True)
    asked.earlier.extend(request.things)
    survey = backends.matchers.planned(lambda shard: shard.Survey, asked)
    is_outlined = all(mark.outline or mark.traced for each in latest for mark in each.marks if mark.yes)
    for field in () if is_outlined or sought.query.extended else ("", "_low", "_high"):
        survey.estimate.ClearField(f"square_metres{field}")  # type: ignore[arg-type]
    return pb.ReviewResponse(
        confirmed=survey.confirmed,
        rejected=survey.rejected,
        answered=survey.answered,
        estimate=survey.estimate if survey.estimate.squares else None,
        unchecked_squares=survey.unchecked_squares,
        unplaced=placed.unplaced,
        lessons=latest,
        needs_teaching=_needs_teaching(backends, request.finder),
    )


def _needs_teaching(backends: Backends, finder: Finder) -> bool:
    try:
        if finder.ByteSize():
            finding.encode(backends, "", finder, Shape.SHAPE_UNSPECIFIED)
    except ModelMismatchError:
        return True
    return False
