"""The one place where a failure becomes an HTTP status."""

from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from starlette.exceptions import HTTPException

from fromnode.errors import BusyError, DamagedError, StorageError
from fromnode_graphs.errors import (
    AmbiguousError,
    BadInputError,
    FromnodeError,
    NotFoundError,
    NotReadyError,
    TooLargeError,
)
from fromnode_graphs.schema.document import Document
from fromnode_graphs.schema.numbers import Question

_STATUSES: dict[type, int] = {
    TooLargeError: 413,
    BadInputError: 422,
    NotFoundError: 404,
    NotReadyError: 409,
    DamagedError: 409,
    BusyError: 429,
    StorageError: 507,
    FromnodeError: 400,
}


_HEADERS = {429: {"Retry-After": "30"}, 401: {"WWW-Authenticate": "Bearer"}}


class Problem(Document):
    detail: str
    question: Question | None = None


def problem(status: int, sentence: str) -> JSONResponse:
    return JSONResponse({"detail": sentence}, status, _HEADERS.get(status))


def refusal(error: FromnodeError) -> JSONResponse:
    if isinstance(error, AmbiguousError):
        return JSONResponse(Problem(detail=str(error), question=error.question).model_dump(exclude_none=True), 422)
    return problem(next(_STATUSES[kind] for kind in type(error).__mro__ if kind in _STATUSES), str(error))


def add_error_handlers(app: FastAPI) -> None:
    @app.exception_handler(FromnodeError)
    async def known_failure(_request: Request, error: FromnodeError) -> JSONResponse:
        return refusal(error)

    @app.exception_handler(HTTPException)
    async def refused_by_framework(_request: Request, error: HTTPException) -> JSONResponse:
        if isinstance(error.__cause__, OSError):
            return problem(507, f"The server could not take the upload ({error.__cause__.strerror}); free some space.")
        sentence = error.detail if error.status_code == 413 else f"{error.detail.rstrip('.')}; see /openapi.json."
        return JSONResponse({"detail": sentence}, error.status_code, error.headers)

    @app.exception_handler(OSError)
    async def disk_failure(_request: Request, error: OSError) -> JSONResponse:
        return problem(507, f"The server's disk failed ({error.strerror}); free some space or check its permissions.")

    @app.exception_handler(RequestValidationError)
    async def bad_request(_request: Request, error: RequestValidationError) -> JSONResponse:
        first = error.errors()[0]
        place = " ".join(ascii(part).strip("'")[:40] for part in first["loc"])
        cause = "is missing" if first["type"] == "missing" else "is not valid"
        return problem(422, f"The request's {place} {cause}; /openapi.json says what this route takes.")
