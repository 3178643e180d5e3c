"""Says why an item matched: which caption, and which words moved where."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from matcher_svc.catalog.captions import (
    StoredCaption,
    are_parts,
    bag_of,
    bags_of,
    caption_message,
    read_generated,
    shows,
)
from matcher_svc.catalog.rows import Row, fill_item
from matcher_svc.index import Index, Match
from matcher_svc.search import feedback
from matcher_svc.search.calibration import Calibrated
from matcher_svc.search.flows import ROUNDING, Flow, Words
from skycaption.captions import CaptionKind
from skycaption.common.v1 import search_pb2 as pb
from skycaption.rpc.verdicts import mark_weak
from skycaption.values import Bag, Emphasis, Query, Role

SUPPORTING_SHARE = 0.5
"""Words support a hit if words that carry this share of the query, or of the caption, have a close partner."""

# A later caption is shown in place of the captioner's best only if it covers the query better by this much, as a
# share of the usual distance between words.
_CLEARLY_BETTER = 0.08
# No one asked to avoid water, so it is named only where it took this much off a score.
_WORTH_TELLING = 1.0


class Found(NamedTuple):
    """A hit, before it is explained."""

    match: Match
    row: Row
    calibrated: Calibrated


class _Reason(NamedTuple):
    """The caption to show, the bag that the query was moved to, and the flows that are worth showing."""

    caption: StoredCaption
    bag: Bag
    flows: list[Flow]


def explain(query: Query, index: Index, found: Sequence[Found], *, first_page: bool) -> list[pb.Hit]:
    words = None
    if found and query.bag and query.wmd_weight:
        captions = (caption for each in found for caption in (*each.row.supplied, *each.row.captions))
        words = Words(query.bag, query.word_vectors, index, (word for each in captions for word in each["words"]))
    hits = [_hit(query, words, each) for each in found]
    mark_weak(hits[1:] if first_page and found and found[0].calibrated.may_lead else hits)
    roles = [each.role for each in query.feedback]
    for hit, moves in zip(hits, feedback.moves(index, query, [each.match.key for each in found]), strict=True):
        hit.moved_by.extend(
            pb.Move(role=pb.Role.ValueType(role), position=roles[:column].count(role), by=by)
            for column, (role, by) in enumerate(zip(roles, moves.tolist(), strict=True))
            if query.feedback[column].weight
            and math.isfinite(by)
            and (role is not Role.DRY_LAND or by < -_WORTH_TELLING)
        )
    return hits


def _hit(query: Query, words: Words | None, found: Found) -> pb.Hit:
    match, row, calibrated = found
    hit = pb.Hit(score=match.score, cosine=match.cosine, wmd=match.wmd, match=calibrated.match)
    fill_item(hit.item, row)
    hit.spots.extend(pb.Spot(x=spot.x, y=spot.y, match=spot.match) for spot in calibrated.spots)
    hit.matched_by = pb.MATCHED_BY_NOTHING_CLOSE if query.vector is None else pb.MATCHED_BY_APPEARANCE
    hit.caption.CopyFrom(hit.item.captions[0])
    if words is not None:
        reason = _as_near_as(words, hit.wmd, row.supplied, query.emphasis)
        if reason and query.emphasis.factor > 1:
            hit.wmd = words.transport(reason.bag).distance
        if reason and calibrated.match is not None:
            # What a person wrote needs no picture to bear it out. The square keeps half a query from being enough.
            hit.match = max(calibrated.match, min(words.share_in(reason.bag.words) ** 2, 1.0))
        reason = reason or _from_generated(query, words, found)
        hit.caption.CopyFrom(caption_message(reason.caption))
        hit.flows.extend(pb.Flow(query_word=a, caption_word=b, share=share) for a, b, share, _ in reason.flows)
        if _supports(words.bag, reason):
            hit.matched_by = pb.MATCHED_BY_WORDS
    return hit


def _as_near_as(words: Words, distance: float, captions: Sequence[StoredCaption], emphasis: Emphasis) -> _Reason | None:
    """The first caption that is no further from the query than the item is."""
    for caption in captions:
        if emphasis.on(words.gap(caption["words"])) <= distance + ROUNDING:
            moved = words.transport(bag := bag_of(caption))
            if emphasis.on(moved.distance) <= distance + ROUNDING:
                return _Reason(caption, bag, moved.flows)
    return None


def _from_generated(query: Query, words: Words, found: Found) -> _Reason:
    captions = read_generated(found.row.captions)
    if are_parts(captions):
        (bag,) = bags_of(captions).averaged
        sentences = [each for each in captions if each["kind"] in (CaptionKind.SUMMARY, CaptionKind.SENTENCE)]
        if query.calibration and query.calibration.foreign:
            return _Reason(sentences[0], bag, [])
        # Words that are merely close, as "swimming" and "tennis" are, must also have been found in one place.
        here = {
            word
            for each in captions
            for spot in found.calibrated.spots
            if shows(each, spot.cell)
            for word in each["words"]
        }
        flows = [flow for flow in words.transport(bag).flows if flow.same or flow.caption_word in here]
        return _Reason(_best_covering(words, sentences), bag, flows)
    details = [each for each in captions if each["kind"] == CaptionKind.DETAIL]
    reason = _as_near_as(words, found.match.wmd or 0.0, details, query.emphasis) if query.with_details else None
    if not (reason and _supports(words.bag, reason)):
        caption = _best_covering(words, [each for each in captions if each["kind"] != CaptionKind.DETAIL])
        reason = _Reason(caption, bag := bag_of(caption), words.transport(bag).flows)
    # Such a captioner judges a picture as a whole, and its other captions are no surer than its best.
    return reason._replace(caption=reason.caption | {"confidence": captions[0].get("confidence")})


def _best_covering(words: Words, captions: Sequence[StoredCaption]) -> StoredCaption:
    """The first caption in which the query's words have near partners. WMD itself would favour the shortest."""
    gaps = [words.gap(caption["words"]) for caption in captions]
    enough = min(gaps) + _CLEARLY_BETTER * words.usual_distance
    return next(caption for caption, gap in zip(captions, gaps, strict=True) if gap <= enough)


def _supports(asked: Bag, reason: _Reason) -> bool:
    sides = (
        (asked, {flow.query_word for flow in reason.flows}),
        (reason.bag, {flow.caption_word for flow in reason.flows}),
    )
    shares = (
        sum(share for word, share in zip(bag.words, bag.weights, strict=True) if word in moved) for bag, moved in sides
    )
    return bool(max(shares) >= SUPPORTING_SHARE - ROUNDING)
