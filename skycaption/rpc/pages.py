"""Splits long requests, and joins paged replies."""

from collections.abc import Callable, Iterable, Iterator
from itertools import islice
from typing import Any, TypeVar

from skycaption import limits

T = TypeVar("T")


def chunks(values: Iterable[T], size: int) -> Iterator[list[T]]:
    remaining = iter(values)
    while chunk := list(islice(remaining, size)):
        yield chunk


def listed(method: Callable[[Any], Any], request: Any, field: str) -> Iterator[Any]:
    """Every element of `field`, over all the pages of a List call."""
    request.page_size = limits.PAGE
    while True:
        reply = method(request)
        yield from getattr(reply, field)
        if not reply.next_page_token:
            return
        request.page_token = reply.next_page_token
