"""The QGIS plugin's own routes for the changes that it has: each polygon's figures, and a file."""

from dataclasses import replace
from functools import partial
from typing import Any

from fastapi import APIRouter, Depends, Request
from fastapi.responses import StreamingResponse
from pydantic import BaseModel, Field

from gateway.web import requests
from gateway.web.caller import Caller, KeyFirstRoute, check_key
from gateway.web.layer_files import read_sent
from gateway.web.routes.downloads import Format, as_file
from gateway.web.routes.polygons import LayerFiles, WriteFound, table_of
from skycaption.client.results.changes import Change, Changes, Compared
from skycaption.client.results.zones import Zones

router = APIRouter(route_class=KeyFirstRoute, dependencies=[Depends(check_key)])


class Found(BaseModel):
    """Those that a person has left standing, and what `/changes` said of them."""

    changes: list[Change] = Field(max_length=requests.MAX_DOWNLOAD_HITS)
    compared: Compared
    extended: bool = False
    ground: dict[str, Any] | None = None
    notes: list[str] = []
    by: LayerFiles | None = None

    def gathered(self) -> Changes:
        found = Changes(tuple(self.changes), self.compared, tuple(self.notes), not self.extended, self.ground)
        if not self.by:
            return found
        polygons = read_sent(self.by.files, self.by.name).polygons
        return replace(found, zones=Zones(polygons, found.counted(), self.ground, of_changes=True))


class ByPolygon(Found):
    by: LayerFiles


class Download(Found):
    format: Format
    layer: requests.Layer
    filter: requests.Filter = requests.Filter()


@router.post("/changes/table")
def count_changes_by_polygon(found: ByPolygon) -> dict[str, Any]:
    return table_of(found.gathered().zones)


@router.post("/changes/download")
def download_changes(caller: Caller, asked: Download, request: Request) -> StreamingResponse:
    """The same file as `skycaption changes` writes."""
    write: WriteFound = request.app.state.write_found
    found = asked.gathered()
    return as_file(partial(write, caller, found, asked.filter.narrowed(), asked.layer, asked.format), asked.format)
