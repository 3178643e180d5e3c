"""The matcher's shards. They share one catalog, so any of them can write; a search needs them all."""

import contextvars
import hashlib
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from itertools import cycle
from typing import Any, TypeVar, cast

import grpc

from skycaption.errors import BusyError, DeadlineError, NotFoundError, ShardError, SkycaptionError, UnreachableError
from skycaption.matcher.v1 import matcher_pb2 as pb
from skycaption.matcher.v1.matcher_pb2 import SearchRequest, SearchResponse, ShortlistRequest, ShortlistResponse
from skycaption.matcher.v1.matcher_pb2_grpc import MatcherServiceStub
from skycaption.rpc.channel import current_call
from skycaption.rpc.verdicts import mark_weak

T = TypeVar("T")
_Given = TypeVar("_Given")
_Planned = TypeVar(
    "_Planned",
    pb.SurveyRequest,
    pb.DrawSquaresRequest,
    pb.ListGroupsRequest,
    pb.ListBlocksRequest,
    pb.ListBlockPairsRequest,
)

_DOWN = (UnreachableError, DeadlineError, BusyError)
_PARTIAL_WAIT_SECONDS = 10
_AWAY_SECONDS = 60
_CALLS_A_SHARD, _MOST_AT_ONCE = 2, 32


class _FirstThatAnswers:
    """As much of a channel as a stub needs. If the first shard cannot be reached, the next stands in for a while."""

    def __init__(self, channels: Sequence[grpc.Channel]) -> None:
        self._channels = channels
        self._preferred, self._since = 0, 0.0

    def unary_unary(self, *method: Any, **codecs: Any) -> Callable[[Any], Any]:
        calls = [channel.unary_unary(*method, **codecs) for channel in self._channels]

        def call(request: Any) -> Any:
            first = self._preferred if time.monotonic() - self._since < _AWAY_SECONDS else 0
            *earlier, last = ((first + step) % len(calls) for step in range(len(calls)))
            for position in earlier:
                try:
                    return calls[position](request)
                except UnreachableError:
                    self._preferred, self._since = (position + 1) % len(calls), time.monotonic()
            return calls[last](request)

        return call


class Matchers:
    def __init__(self, channels: Sequence[grpc.Channel], max_calls: int) -> None:
        self._stubs = [MatcherServiceStub(channel) for channel in channels]
        self._threads = ThreadPoolExecutor(max_calls * len(channels), thread_name_prefix="shard")
        orders = ([*channels[first:], *channels[:first]] for first in range(len(channels)))
        self._or_next = [MatcherServiceStub(cast(grpc.Channel, _FirstThatAnswers(order))) for order in orders]
        self._turns = cycle(self._or_next)
        self.any = self._or_next[0]
        """For calls about the catalog."""

    def search(self, request: SearchRequest, *, partial: bool) -> tuple[SearchResponse, list[int]]:
        """The best hits of all shards, and the shards that are missing from them, which only `partial` allows."""
        timeout = None
        if partial and (serving := current_call.get()):
            # A shard that hangs must leave time to answer without it.
            timeout = min(0.8 * serving.context.time_remaining(), _PARTIAL_WAIT_SECONDS)

        def ask(stub: MatcherServiceStub) -> SearchResponse | SkycaptionError:
            try:
                return stub.Search(request, timeout=timeout)
            except _DOWN as error:
                return error

        outcomes = self._ask_each(ask)
        replies = [outcome for outcome in outcomes if isinstance(outcome, SearchResponse)]
        failures = [outcome for outcome in outcomes if isinstance(outcome, SkycaptionError)]
        if failures and not (partial and replies):
            raise failures[0]
        return _merged(replies, request.k), self._missing(replies)

    def keeper(self, name: bytes) -> MatcherServiceStub:
        """The shard that keeps the plan of that name. Every gateway chooses the same."""
        return self._or_next[name[0] % len(self._or_next)]

    def planned(
        self,
        method: Callable[[MatcherServiceStub], Callable[[_Planned], T]],
        request: _Planned,
        first: Callable[[], object] = bool,
    ) -> T:
        """Asks the shard that keeps the search's plan. Only if it has none is `first` done, and the indexes scanned."""
        sought = request.sought
        facts = pb.Sought(query=sought.query, filters=sought.filters, all_dates=sought.all_dates)
        # A plan that builds on another must be on the same shard.
        base = request.dates.name if isinstance(request, pb.ListBlockPairsRequest) else b""
        sought.name = base + hashlib.sha256(facts.SerializeToString(deterministic=True)).digest()
        call = method(self.keeper(sought.name))
        with suppress(NotFoundError):
            return call(request)
        first()
        for each in sought.filters:
            sought.shortlists.extend(self._shortlists(ShortlistRequest(query=sought.query.tile, filter=each)))
        return call(request)

    def spread(
        self, work: Callable[[MatcherServiceStub, _Given], T], given: Iterable[_Given], most: int = _MOST_AT_ONCE
    ) -> Iterator[T]:
        """Works on several at once, each with the next shard in turn. It runs only so far ahead of its reader."""
        at_once, started = min(_CALLS_A_SHARD * len(self._stubs), most), deque[Future[T]]()
        threads = ThreadPoolExecutor(at_once, thread_name_prefix="part")
        try:
            for each in given:
                started.append(threads.submit(contextvars.copy_context().run, work, next(self._turns), each))
                if len(started) > at_once:
                    yield started.popleft().result()
            while started:
                yield started.popleft().result()
        finally:
            threads.shutdown(wait=False, cancel_futures=True)

    def close(self) -> None:
        self._threads.shutdown(wait=False)

    def _shortlists(self, request: ShortlistRequest) -> list[ShortlistResponse]:
        replies = self._ask_each(lambda stub: stub.Shortlist(request))
        self._missing(replies)
        return replies

    def _ask_each(self, ask: Callable[[MatcherServiceStub], T]) -> list[T]:
        others = [self._threads.submit(contextvars.copy_context().run, ask, stub) for stub in self._stubs[1:]]
        return [ask(self._stubs[0]), *(other.result() for other in others)]

    def _missing(self, replies: Sequence[SearchResponse | ShortlistResponse]) -> list[int]:
        count, answered = len(self._stubs), {reply.shard for reply in replies}
        if len(answered) < len(replies) or any(reply.shards != count for reply in replies):
            named = ", ".join(sorted(f"{reply.shard}/{reply.shards}" for reply in replies))
            raise ShardError(
                f"The gateway has {count} matcher addresses, and they answered as shards {named}. "
                "Give it one address for each shard."
            )
        return [shard for shard in range(count) if shard not in answered]


def _merged(replies: Sequence[SearchResponse], k: int) -> SearchResponse:
    if len(replies) == 1:
        return replies[0]
    hits = sorted((hit for reply in replies for hit in reply.hits), key=lambda hit: (-hit.score, hit.item.id))
    # Each shard gave its own first hit leeway, and only one of them is the search's.
    mark_weak(hits[1:k])
    merged = SearchResponse(hits=hits[:k])
    merged.left_out.without_place = sum(reply.left_out.without_place for reply in replies)
    merged.left_out.without_time = sum(reply.left_out.without_time for reply in replies)
    return merged
