"""Errors as RFC 9457 problem details."""

import logging
from collections.abc import Mapping
from http import HTTPStatus
from typing import Any

from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from pydantic import BaseModel
from pydantic.json_schema import SkipJsonSchema
from sqlalchemy.exc import OperationalError
from sqlalchemy.exc import TimeoutError as PoolTimeout
from starlette.exceptions import HTTPException

from roadboard_server.challenges.config import explain
from roadboard_server.database import is_out_of_space
from roadboard_server.errors import InsufficientStorage, ServiceError, Unavailable
from roadboard_server.previews.consequences import ActionPreview
from roadboard_server.previews.trials import NotDone
from roadboard_server.storage.base import StoreUnreachable

MEDIA_TYPE = "application/problem+json"
OUTAGES = (OperationalError, PoolTimeout, StoreUnreachable, OSError)

_log = logging.getLogger(__name__)


class ProblemDetails(BaseModel):
    type: str = "about:blank"
    title: str
    status: int
    detail: str
    preview: SkipJsonSchema[ActionPreview | None] = None
    """With an action whose consequences were not confirmed."""


_CONTENT = {MEDIA_TYPE: {"schema": ProblemDetails.model_json_schema()}}
DOCUMENTED: dict[int | str, dict[str, Any]] = {
    "4XX": {"description": "Refused; `detail` says why.", "content": _CONTENT},
    "5XX": {"description": "A failure of ours. After 503 or 507, try again later.", "content": _CONTENT},
}


def describe(error: Exception) -> tuple[ProblemDetails, Mapping[str, str]]:
    """What the client is told, and the headers that go with it."""
    headers: Mapping[str, str] = {}
    if outage := _outage(error):
        _log.error("A request met an outage: %s", getattr(error, "orig", error))
        error = outage
    elif isinstance(error, OSError):
        _log.error("A request failed", exc_info=error)
    if isinstance(error, ServiceError):
        status, detail, headers = error.status, str(error), error.headers
    elif isinstance(error, HTTPException):
        status, detail, headers = HTTPStatus(error.status_code), error.detail, error.headers or {}
    elif isinstance(error, RequestValidationError):
        status = HTTPStatus.UNPROCESSABLE_ENTITY
        detail = "; ".join(explain(fault).removeprefix("body.") for fault in error.errors())
        if isinstance(error.body, bytes):
            detail = "Send the body as JSON, with the header `Content-Type: application/json`."
    else:
        status, detail = (
            HTTPStatus.INTERNAL_SERVER_ERROR,
            "Something went wrong on our side. Try again later.",
        )
    preview = error.preview if isinstance(error, NotDone) else None
    return ProblemDetails(title=status.phrase, status=status, detail=detail, preview=preview), headers


def _outage(error: Exception) -> ServiceError | None:
    if is_out_of_space(error):
        return InsufficientStorage()
    if isinstance(error, OperationalError | PoolTimeout):
        return Unavailable("database")
    return Unavailable("storage") if isinstance(error, StoreUnreachable) else None


def problem_response(problem: ProblemDetails, headers: Mapping[str, str]) -> JSONResponse:
    body = problem.model_dump(mode="json", exclude=None if problem.preview else {"preview"})
    return JSONResponse(body, problem.status, headers, MEDIA_TYPE)
