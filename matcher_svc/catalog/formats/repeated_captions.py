"""Generated captions as 0.2.0 stored them: repeated to weigh more, and with a mark on details."""

from typing import Any

from skycaption.captions import CaptionKind


def with_kinds(stored: list[dict[str, Any]]) -> list[dict[str, Any]]:
    merged: dict[tuple[str, CaptionKind], dict[str, Any]] = {}
    for caption in stored:
        kind = CaptionKind.DETAIL if "detail" in caption else CaptionKind.SENTENCE
        merged.setdefault((caption["text"], kind), caption | {"kind": kind, "weight": 0.0})["weight"] += 1
    return list(merged.values())
