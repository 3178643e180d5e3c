"""A search: caption the examples, encode the query, and rank."""

import math
from collections.abc import Sequence

from gateway.api import examples
from gateway.api.backends import Backends
from gateway.api.paging import Pages
from skycaption import limits
from skycaption.common.v1.search_pb2 import Mode
from skycaption.encoder.v1.encoder_pb2 import EncodeQueryRequest
from skycaption.errors import InvalidInputError
from skycaption.gateway.v1 import gateway_pb2 as pb
from skycaption.matcher.v1 import matcher_pb2
from skycaption.rpc import checks
from skycaption.text.negation import read_wish


def search(backends: Backends, request: pb.SearchRequest) -> pb.SearchResponse:
    k, token = request.k or limits.DEFAULT_HITS, request.page_token
    checks.count(k, limits.HITS, "hits")
    avoided_words = _normalise(request)
    pages = Pages("d16s", request)
    after = None
    if token:
        score, item_id = pages.position(token)
        after = matcher_pb2.Cursor(score=score, id=item_id.hex())

    described = examples.describe(backends, [*request.examples, *request.not_examples])
    wanted, avoided = described[: len(request.examples)], described[len(request.examples) :]
    parts = EncodeQueryRequest(
        text=request.text, examples=wanted, not_texts=request.not_texts, not_examples=avoided, mode=request.mode
    )
    found, missing = backends.matchers.search(
        matcher_pb2.SearchRequest(
            query=backends.encoder.EncodeQuery(parts).query,
            k=k,
            filter=request.filter,
            after=after,
            min_score=request.min_score if request.HasField("min_score") else None,
            keep_overlaps=request.keep_overlaps,
            rejected_ids=[each.item_id for each in request.not_examples if each.item_id],
        ),
        partial=request.allow_partial,
    )
    last = found.hits[-1] if len(found.hits) == k else None
    return pb.SearchResponse(
        hits=found.hits,
        next_page_token=pages.token(last.score, bytes.fromhex(last.item.id)) if last else "",
        example_captions=[description.captions[0] for description in wanted],
        left_out=found.left_out,
        missing_shards=missing,
        avoided=avoided_words,
        notes=[_reading(request.text, avoided_words)] if avoided_words else [],
    )


def _normalise(request: pb.SearchRequest) -> tuple[str, ...]:
    """Checks the request, and leaves in it only what decides the ranking. Returns what its text rules out."""
    checks.search_filter(request.filter)
    if request.mode not in Mode.values():
        raise InvalidInputError(f"{request.mode} is not a mode. Use hybrid, wmd or visual.")
    if math.isnan(request.min_score):
        raise InvalidInputError("The least score is not a number. Give one such as 0.1.")
    if request.text.strip() or not request.examples:
        checks.sentence(request.text, "query")
    request.text, avoided = read_wish(request.text)
    if not (request.text or request.examples):
        raise InvalidInputError(
            f"The query says only what to avoid. Add what to look for, as in 'fields without {avoided[0]}'. "
            "To search for the words as they stand, put them in double quotes."
        )
    request.not_texts.extend(avoided)
    checks.count(
        len(request.examples) + len(request.not_examples) + len(request.not_texts), limits.EXAMPLES, "examples"
    )
    request.not_texts[:] = [checks.sentence(text, "text to avoid") for text in request.not_texts]
    request.k, request.page_token = 0, ""
    return avoided


def _reading(wanted: str, avoided: Sequence[str]) -> str:
    return f"Read as {repr(wanted) if wanted else 'the examples'}, avoiding {' and '.join(map(repr, avoided))}."
