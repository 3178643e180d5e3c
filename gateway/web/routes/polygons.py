"""The routes of the page and of QGIS for the things or changes that they have: each polygon's figures, and a file."""

from collections.abc import Callable
from dataclasses import replace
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
from skycaption.client.results.changes import Change, Changes, Compared
from skycaption.client.results.things import Estimate, Searched, Things
from skycaption.client.results.zones import CHANGE_FIGURES, FIGURES, Zones
from skycaption.errors import InvalidInputError
from skycaption.imagery import earth

WriteFound: TypeAlias = Callable[[Client, Things | Changes, Filter, requests.Layer, Format, Path], object]

router = APIRouter(route_class=KeyFirstRoute, dependencies=[Depends(check_key)])


class LayerFiles(BaseModel):
    """Each file in base64, by its name. `name` chooses among a GeoPackage's layers."""

    files: dict[str, str] = Field(min_length=1)
    name: str = ""


class _Found(BaseModel):
    extended: bool = False
    ground: dict[str, Any] | None = None
    notes: list[str] = []
    by: LayerFiles | None = None

    def _zones(self, found: Things | Changes) -> Zones | None:
        if not self.by:
            return None
        polygons = read_sent(self.by.files, self.by.name).polygons
        return Zones(polygons, found.counted(), self.ground, of_changes=isinstance(found, Changes))


class FoundThings(_Found):
    """Things as the caller has them, the doubtful ones too, and what `/find` and `/review` said of them."""

    things: list[requests.Thing] = Field(max_length=requests.MAX_DOWNLOAD_HITS)
    min_match: float = Field(default=limits.DEFAULT_MATCH, ge=0, le=1)

    def gathered(self, *, with_doubtful: bool = False) -> Things:
        things = Things(min(self.min_match, limits.DEFAULT_DOUBTFUL) if with_doubtful else self.min_match)
        things.extended, things.ground, things.notes = self.extended, self.ground, self.notes
        things.sort_out(each.message(extended=self.extended) for each in self.things)
        things.zones = self._zones(things)
        return things


class FoundChanges(_Found):
    """Those that a person has left standing, and what `/changes` said of them."""

    changes: list[Change] = Field(max_length=requests.MAX_DOWNLOAD_HITS)
    compared: Compared

    def gathered(self) -> Changes:
        found = Changes(tuple(self.changes), self.compared, tuple(self.notes), not self.extended, self.ground)
        return replace(found, zones=self._zones(found))


class _File(BaseModel):
    format: Format
    layer: requests.Layer
    filter: requests.Filter = requests.Filter()

    def written(self, found: Things | Changes, caller: Client, request: Request) -> StreamingResponse:
        """The same file as the command writes."""
        write: WriteFound = request.app.state.write_found
        return as_file(partial(write, caller, found, self.filter.narrowed(), self.layer, self.format), self.format)


class ThingsFile(FoundThings, _File):
    with_doubtful: bool = False
    searched: Searched = Searched()
    estimate: Estimate | None = None


class ChangesFile(FoundChanges, _File):
    pass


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
def count_things_by_polygon(found: FoundThings) -> dict[str, Any]:
    return _table(found.gathered().zones)


@router.post("/changes/table")
def count_changes_by_polygon(found: FoundChanges) -> dict[str, Any]:
    return _table(found.gathered().zones)


@router.post("/find/download")
def download_things(caller: Caller, asked: ThingsFile, request: Request) -> StreamingResponse:
    things = asked.gathered(with_doubtful=asked.with_doubtful)
    things.searched, things.estimate = asked.searched, asked.estimate
    return asked.written(things, caller, request)


@router.post("/changes/download")
def download_changes(caller: Caller, asked: ChangesFile, request: Request) -> StreamingResponse:
    return asked.written(asked.gathered(), caller, request)


def _table(zones: Zones | None) -> dict[str, Any]:
    if zones is None:
        raise InvalidInputError("A table has a row for each polygon. Give their layer in 'by'.")
    names = (*FIGURES, *CHANGE_FIGURES * zones.of_changes, "remark")
    rows = [{name: getattr(zone, name) for name in names} for zone in zones]
    return {"zones": rows, "filled": zones.filled, "notes": zones.notes, **zones.totals()}
