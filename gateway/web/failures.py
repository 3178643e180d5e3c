"""The one table between our errors and HTTP's statuses. Every failure is `{"error": {"reason", "message"}}`."""

from http import HTTPStatus

from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from starlette.exceptions import HTTPException

from skycaption import errors
from skycaption.rpc.statuses import status_of

_STATUSES: dict[type[Exception], HTTPStatus] = {
    errors.InvalidInputError: HTTPStatus.BAD_REQUEST,
    errors.AccessError: HTTPStatus.UNAUTHORIZED,
    errors.ReadOnlyError: HTTPStatus.FORBIDDEN,
    errors.NotFoundError: HTTPStatus.NOT_FOUND,
    errors.ConflictError: HTTPStatus.CONFLICT,
    errors.BusyError: HTTPStatus.TOO_MANY_REQUESTS,
    errors.UnreachableError: HTTPStatus.SERVICE_UNAVAILABLE,
    errors.ExhaustedError: HTTPStatus.SERVICE_UNAVAILABLE,
    errors.DeadlineError: HTTPStatus.GATEWAY_TIMEOUT,
    errors.DiskFullError: HTTPStatus.INSUFFICIENT_STORAGE,
    errors.SkycaptionError: HTTPStatus.INTERNAL_SERVER_ERROR,
}
_HEADERS: dict[int, dict[str, str]] = {
    HTTPStatus.UNAUTHORIZED: {"WWW-Authenticate": "Bearer"},
    HTTPStatus.TOO_MANY_REQUESTS: {"Retry-After": "1"},
}
_REASONS: dict[int, str] = {HTTPStatus.BAD_REQUEST: "INVALID_INPUT", HTTPStatus.REQUEST_ENTITY_TOO_LARGE: "TOO_LARGE"}


def failure(status: int, reason: str, message: str) -> JSONResponse:
    printable = message.encode(errors="replace").decode()
    return JSONResponse({"error": {"reason": reason, "message": printable}}, status, _HEADERS.get(status))


def answer_failures(app: FastAPI) -> None:
    @app.exception_handler(errors.SkycaptionError)
    def ours(_: Request, error: errors.SkycaptionError) -> JSONResponse:
        status = next(_STATUSES[kind] for kind in type(error).__mro__ if kind in _STATUSES)
        return failure(status, status_of(error)[1], str(error))

    @app.exception_handler(RequestValidationError)
    def malformed(request: Request, error: RequestValidationError) -> JSONResponse:
        problem = error.errors()[0]
        if problem["type"] == "json_invalid" or tuple(problem["loc"]) == ("body",):
            message = "The body is not a JSON object. Send one, with 'content-type: application/json'."
        else:
            field = ".".join(map(str, problem["loc"][1:]))[:200]
            message = f"'{field}' is not valid. {problem['msg'].removeprefix('Value error, ')}."
        return ours(request, errors.InvalidInputError(message))

    @app.exception_handler(UnicodeEncodeError)
    def not_unicode(request: Request, _: UnicodeEncodeError) -> JSONResponse:
        return ours(request, errors.InvalidInputError("A text has half of a surrogate pair. Send valid Unicode."))

    @app.exception_handler(HTTPException)
    def refused(_: Request, error: HTTPException) -> JSONResponse:
        response = failure(
            error.status_code, _REASONS.get(error.status_code, HTTPStatus(error.status_code).name), error.detail
        )
        response.headers.update(error.headers or {})
        return response

    @app.exception_handler(Exception)
    def unforeseen(request: Request, _: Exception) -> JSONResponse:
        """Its text may hold secrets, so it goes only to the server's log."""
        return ours(request, errors.SkycaptionError("The web server hit an internal error. See its log."))
