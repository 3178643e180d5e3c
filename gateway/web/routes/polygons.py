"""The page's own routes for a polygon layer that is dropped on it, and for its things as a file."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any, TypeAlias

from fastapi import APIRouter, Depends, Request
from fastapi.responses import StreamingResponse
from pydantic import BaseModel, Field

from gateway.web import requests
from gateway.web.caller import Caller, KeyFirstRoute, check_key
from gateway.web.layer_files import read_sent
from gateway.web.routes.downloads import Format, as_file
from skycaption import limits
from skycaption.client.client import Client
from skycaption.client.queries import Filter
from skycaption.client.results.changes import Changes
from skycaption.client.results.things import Estimate, Searched, Things
from skycaption.client.results.zones import CHANGE_FIGURES, FIGURES, Zones
from skycaption.imagery import earth

WriteFound: TypeAlias = Callable[[Client, Things | Changes, Filter, requests.Layer, Format, Path], object]

router = APIRouter(route_class=KeyFirstRoute, dependencies=[Depends(check_key)])


class LayerFiles(BaseModel):
    """Each file in base64, by its name. `name` chooses among a GeoPackage's layers."""

    files: dict[str, str] = Field(min_length=1)
    name: str = ""


class Found(BaseModel):
    """Things as the page has them, the doubtful ones too, and what `/find` and `/review` said of them."""

    things: list[requests.Thing] = Field(max_length=requests.MAX_DOWNLOAD_HITS)
    min_match: float = Field(default=limits.DEFAULT_MATCH, ge=0, le=1)
    extended: bool = False
    ground: dict[str, Any] | None = None
    by: LayerFiles | None = None

    def gathered(self, *, with_doubtful: bool = False) -> Things:
        things = Things(min(self.min_match, limits.DEFAULT_DOUBTFUL) if with_doubtful else self.min_match)
        things.extended, things.ground = self.extended, self.ground
        things.sort_out(each.message(extended=self.extended) for each in self.things)
        if self.by:
            things.zones = Zones(read_sent(self.by.files, self.by.name).polygons, things.counted(), self.ground)
        return things


class ByPolygon(Found):
    by: LayerFiles


class Download(Found):
    format: Format
    layer: requests.Layer
    filter: requests.Filter = requests.Filter()
    with_doubtful: bool = False
    searched: Searched = Searched()
    estimate: Estimate | None = None
    notes: list[str] = []


@router.post("/polygons")
def read_polygons(given: LayerFiles) -> dict[str, Any]:
    polygons, layer, layers = read_sent(given.files, given.name)
    shapes = (
        earth.as_geojson(each) if each and each.geom_type.endswith("Polygon") else None for each in polygons.shapes
    )
    rows = [{"shape": shape, "cells": list(polygons.columns(at).values())} for at, shape in enumerate(shapes)]
    file = polygons.name.removesuffix(f":{layer}")
    return {"file": file, "layer": layer, "layers": layers, "columns": polygons.names, "polygons": rows}


@router.post("/polygons/table")
def count_by_polygon(found: ByPolygon) -> dict[str, Any]:
    return table_of(found.gathered().zones)


def table_of(zones: Zones | None) -> dict[str, Any]:
    assert zones is not None
    names = (*FIGURES, *CHANGE_FIGURES * zones.of_changes, "remark")
    rows = [{name: getattr(zone, name) for name in names} for zone in zones]
    return {"zones": rows, "filled": zones.filled, "notes": zones.notes, **zones.totals()}


@router.post("/find/download")
def download(caller: Caller, asked: Download, request: Request) -> StreamingResponse:
    """The same file as `skycaption find` writes."""
    things = asked.gathered(with_doubtful=asked.with_doubtful)
    things.searched, things.estimate, things.notes = asked.searched, asked.estimate, asked.notes
    write: WriteFound = request.app.state.write_found
    return as_file(partial(write, caller, things, asked.filter.narrowed(), asked.layer, asked.format), asked.format)
