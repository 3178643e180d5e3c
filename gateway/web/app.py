"""Puts the page and the HTTP API together."""

from importlib.metadata import version

from fastapi import FastAPI
from fastapi.staticfiles import StaticFiles
from starlette.types import ASGIApp

from gateway.web import replies
from gateway.web.caller import Caller, check_key
from gateway.web.failures import answer_failures
from gateway.web.fence import Fence
from gateway.web.routes import (
    archive,
    changes,
    closeups,
    downloads,
    finding,
    mosaic,
    pointing,
    polygons,
    searching,
    zones,
)
from gateway.web.routes.signing_in import Links
from gateway.web.settings import WebSettings
from gateway.web.static_files import STATIC, add_page, add_shared_files
from skycaption.gateway.v1.gateway_pb2_grpc import GatewayServiceStub


def create_app(
    gateway: GatewayServiceStub,
    settings: WebSettings,
    links: Links,
    write_features: downloads.WriteFeatures,
    write_found: polygons.WriteFound,
) -> ASGIApp:
    """`gateway` must carry no token of its own, as each call brings its caller's."""
    app = FastAPI(
        title="skycaption",
        version=version("skycaption"),
        summary="Search aerial, drone and satellite imagery with a sentence or an example image.",
        # FastAPI's own pages load their scripts from another host.
        docs_url=None,
        redoc_url=None,
        generate_unique_id_function=lambda route: route.name,
    )
    app.state.gateway, app.state.write_features, app.state.write_found = gateway, write_features, write_found
    answer_failures(app)
    for routes in (searching, finding, changes, zones, downloads, archive, mosaic):
        app.include_router(
            routes.router,
            prefix="/api/v1",
            responses={"default": {"model": replies.Failure, "description": "A failure"}},
        )
    for own in (closeups.router, pointing.router, polygons.router):
        app.include_router(own, prefix="/api", include_in_schema=False)
    app.include_router(links.router)

    @app.get("/api/base-map", include_in_schema=False)
    def base_map(caller: Caller) -> dict[str, str]:
        # A tile URL may hold the owner's key to a map service.
        check_key(caller)
        return {"url": settings.base_map, "credit": settings.credit}

    add_page(app, "/", STATIC / "index.html")
    add_page(app, "/docs", STATIC / "docs.html")
    add_shared_files(app)
    app.mount("/vendor/leaflet", StaticFiles(packages=[("xstatic.pkg.leaflet", "data")]))
    app.mount("/vendor/swagger", StaticFiles(packages=[("fastapi_swagger", "resources")]))
    return Fence(app, settings.hosts, settings.base_map_origin)
