"""Serves a page, with the scripts and styles that the pages share."""

import mimetypes
from pathlib import Path

from fastapi import FastAPI
from fastapi.responses import FileResponse
from fastapi.staticfiles import StaticFiles

STATIC = Path(__file__).with_name("static")

# A browser runs a module only if it has this type, and some systems' tables say otherwise.
mimetypes.add_type("text/javascript", ".js")


def add_page(app: FastAPI, path: str, file: Path) -> None:
    @app.get(path, include_in_schema=False)
    def page() -> FileResponse:
        return FileResponse(file)


def add_shared_files(app: FastAPI) -> None:
    app.mount("/static", StaticFiles(directory=STATIC))
