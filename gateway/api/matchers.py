"""The matcher's shards. They share one catalog, so any of them can write; a search needs them all."""

import contextvars
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar, cast

import grpc

from skycaption.errors import BusyError, DeadlineError, ShardError, SkycaptionError, UnreachableError
from skycaption.matcher.v1.matcher_pb2 import SearchRequest, SearchResponse, ShortlistRequest, ShortlistResponse
from skycaption.matcher.v1.matcher_pb2_grpc import MatcherServiceStub
from skycaption.rpc.channel import current_call
from skycaption.rpc.verdicts import mark_weak

T = TypeVar("T")

_DOWN = (UnreachableError, DeadlineError, BusyError)
_PARTIAL_WAIT_SECONDS = 10


class _FirstThatAnswers:
    """As much of a channel as a stub needs. It stays with one shard until that cannot be reached."""

    def __init__(self, channels: Sequence[grpc.Channel]) -> None:
        self._channels = channels
        self._preferred = 0

    def unary_unary(self, *method: Any, **codecs: Any) -> Callable[[Any], Any]:
        calls = [channel.unary_unary(*method, **codecs) for channel in self._channels]

        def call(request: Any) -> Any:
            *earlier, last = ((self._preferred + step) % len(calls) for step in range(len(calls)))
            for position in earlier:
                try:
                    return calls[position](request)
                except UnreachableError:
                    self._preferred = (position + 1) % len(calls)
            return calls[last](request)

        return call


class Matchers:
    def __init__(self, channels: Sequence[grpc.Channel], max_calls: int) -> None:
        self._stubs = [MatcherServiceStub(channel) for channel in channels]
        self._threads = ThreadPoolExecutor(max_calls * len(channels), thread_name_prefix="shard")
        self.any = MatcherServiceStub(cast(grpc.Channel, _FirstThatAnswers(channels)))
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

    def shortlist(self, request: ShortlistRequest) -> ShortlistResponse:
        """The lists of all shards as one."""
        replies = self._ask_each(lambda stub: stub.Shortlist(request))
        self._missing(replies)
        joined = ShortlistResponse()
        for reply in replies:
            joined.items.MergeFrom(reply.items)
            joined.left_out.without_place += reply.left_out.without_place
            joined.left_out.without_time += reply.left_out.without_time
        return joined

    def close(self) -> None:
        self._threads.shutdown(wait=False)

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
