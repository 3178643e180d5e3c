"""Lets a file that was moved or renamed keep what its user gave it."""

import os
from collections.abc import Iterable
from dataclasses import replace

from skycaption import imagery
from skycaption.common.v1.archive_pb2 import Source
from skycaption.ingest.jobs import Request
from skycaption.ingest.recipe import Recipe
from skycaption.ingest.tiles import version_hash

_PLAIN = Recipe().extended(Recipe())


class Moves:
    """The sources whose files are gone, and that have captions, metadata or tile settings to hand on."""

    def __init__(self, sources: Iterable[Source]) -> None:
        self._gone = {
            source.version.content_hash: source
            for source in sources
            if (source.captions or source.metadata or _recipe(source) != _PLAIN) and not os.path.lexists(source.id)
        }
        self._bands = {_recipe(source).bands for source in self._gone.values()}

    def inherit(self, request: Request) -> Request:
        """The request for a new file, on top of what a gone source with the same content had."""
        if not self._gone:
            return request
        content = imagery.content_hash(request.location)
        for bands in self._bands:
            if source := self._gone.get(version_hash(content, bands=bands)):
                return replace(
                    request,
                    recipe=_recipe(source).extended(request.recipe),
                    metadata={**source.metadata, **(request.metadata or {})},
                    captions=list(source.captions) if request.captions is None else request.captions,
                )
        return request


def _recipe(source: Source) -> Recipe:
    return Recipe.parse(source.version.settings)
