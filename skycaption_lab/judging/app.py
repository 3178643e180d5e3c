"""The judging page and its routes."""

from io import BytesIO
from pathlib import Path
from typing import Annotated, Any

from fastapi import APIRouter, Body, Depends, FastAPI, Header, Query, Response
from fastapi.staticfiles import StaticFiles
from PIL import Image
from starlette.types import ASGIApp

from gateway.web.failures import answer_failures
from gateway.web.fence import Fence
from gateway.web.routes.signing_in import Links
from gateway.web.static_files import add_page, add_shared_files
from skycaption.client.queries import naming
from skycaption.imagery import Location, open_image
from skycaption.rpc.access import Access
from skycaption_lab.judging.judgments import Scores
from skycaption_lab.judging.panel import Choice, Panel

_STATIC = Path(__file__).with_name("static")

Judge = Annotated[str, Query(min_length=1, max_length=80, pattern=r"\S")]


def create_app(panel: Panel, access: Access, links: Links) -> ASGIApp:
    def admit(authorization: Annotated[str, Header()] = "") -> None:
        access.admit(authorization, "judging page", writes=True)

    routes = APIRouter(prefix="/api", dependencies=[Depends(admit)])

    @routes.get("/key")
    def key() -> None:
        """Answers only if the key is right."""

    @routes.get("/questions")
    def questions(judge: Judge) -> list[bool]:
        return panel.answered(judge)

    @routes.get("/questions/{position}")
    def question(judge: Judge, position: int) -> dict[str, Any]:
        return panel.question(judge, position)

    @routes.post("/questions/{position}")
    def record(
        judge: Judge,
        position: int,
        answer: Annotated[Choice | Scores, Body()],
        id: Annotated[str | None, Body()] = None,
    ) -> list[bool]:
        panel.record(judge, position, answer, id)
        return panel.answered(judge)

    @routes.get("/previous")
    def previous(judge: Judge, id: str | None = None) -> int | None:
        return panel.previous(judge, id)

    @routes.get("/pictures/{number}")
    def picture(number: int) -> Response:
        wanted, jpeg = panel.picture(number), BytesIO()
        with naming(wanted.source), open_image(Location.of(wanted.source)) as reader:
            Image.fromarray(reader.picture(wanted.window)).save(jpeg, "JPEG", quality=90)
        return Response(jpeg.getvalue(), media_type="image/jpeg")

    app = FastAPI(openapi_url=None)
    answer_failures(app)
    app.include_router(routes)
    app.include_router(links.router)
    add_page(app, "/", _STATIC / "index.html")
    add_shared_files(app)
    app.mount("/judging", StaticFiles(directory=_STATIC))
    return Fence(app)
