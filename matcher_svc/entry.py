"""Puts the matcher together."""

from functools import partial

from matcher_svc.service import Matcher
from matcher_svc.servicer import MatcherServicer
from matcher_svc.settings import MatcherSettings
from skycaption.matcher.v1.matcher_pb2_grpc import add_MatcherServiceServicer_to_server
from skycaption.rpc.server import Service


def build(settings: MatcherSettings) -> Service:
    matcher = Matcher(settings)
    return Service(
        name="skycaption.matcher.v1.MatcherService",
        register=partial(add_MatcherServiceServicer_to_server, MatcherServicer(matcher)),
        warm=matcher.warm,
        close=matcher.close,
        fingerprint=settings.model_folder.fingerprint,
        heavy=("Compare", "ComparePart", "Survey", "DrawSquares", "ListGroups", "FindThings", "ListBlocks"),
    )
