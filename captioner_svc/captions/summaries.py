"""Putting what the cells show into words."""

from collections.abc import Sequence

from captioner_svc.captions.tags import Tag, Tags
from skycaption.captions import CaptionKind
from skycaption.model.config import CaptionsConfig
from skycaption.values import GeneratedCaption

BLANK = GeneratedCaption("a blank picture", 1.0, CaptionKind.SUMMARY)
_NO_GROUND = "something other than ground"


def summarise(seen: Tags, config: CaptionsConfig) -> list[GeneratedCaption]:
    """The summary, and then its parts, which carry all the weight of its words."""
    if seen.overhead < 1 - config.likely:
        return [GeneratedCaption(_NO_GROUND, round(1 - seen.overhead, 3), CaptionKind.SUMMARY)]
    names = [each.name for each in seen.cover]
    text = "open water" if names == ["water"] else _listed(names)
    if seen.things:
        text += f" with {_listed([each.name for each in seen.things])}"
    chance = seen.overhead * min(each.chance for each in (*seen.cover, *seen.things))
    covered = sum(each.share for each in seen.cover)
    return [
        GeneratedCaption(text, round(chance, 3), CaptionKind.SUMMARY, weight=0.0),
        *(_part(each, CaptionKind.THING, config.thing_weight) for each in seen.things),
        *(_part(each, CaptionKind.COVER, each.share / covered) for each in seen.cover),
    ]


def _part(seen: Tag, kind: CaptionKind, weight: float) -> GeneratedCaption:
    return GeneratedCaption(seen.name, round(seen.chance, 3), kind, round(weight, 2), seen.where)


def _listed(names: Sequence[str]) -> str:
    return " and ".join(filter(None, (", ".join(names[:-1]), names[-1])))
