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
from starlette.datastructures import QueryParams
from starlette.exceptions import HTTPException

from roadboard_server.database import is_out_of_space
from roadboard_server.errors import InsufficientStorage, ServiceError, Unavailable
from roadboard_server.faults import InvalidField, fault_of
from roadboard_server.previews.consequences import ActionPreview
from roadboard_server.previews.trials import NotDone
from roadboard_server.storage.base import StoreUnreachable

MEDIA_TYPE = "application/problem+json"
OUTAGES = (OperationalError, PoolTimeout, StoreUnreachable, OSError)
_MOST_FAULTS = 20

_log = logging.getLogger(__name__)


class FieldProblem(BaseModel):
    field: str
    """The key in the body, query or path, with dots between the keys of nested tables."""
    detail: str


class ProblemDetails(BaseModel):
    type: str = "about:blank"
    title: str
    status: int
    detail: str
    errors: SkipJsonSchema[list[FieldProblem]] = []
    """Where single values are at fault."""
    preview: SkipJsonSchema[ActionPreview | None] = None
    """With an action whose consequences were not confirmed."""

    def query_without_faults(self, query: QueryParams) -> str | None:
        """None if no fault is in the query."""
        faulty = {error.field.partition(".")[0] for error in self.errors} & set(query)
        kept = [(key, value) for key, value in query.multi_items() if key not in faulty]
        return str(QueryParams(kept)) if faulty else None


_CONTENT = {MEDIA_TYPE: {"schema": ProblemDetails.model_json_schema()}}
DOCUMENTED: dict[int | str, dict[str, Any]] = {
    "4XX": {
        "description": "Refused; `detail` says why, and `errors` names any `field` at fault.",
        "content": _CONTENT,
    },
    "5XX": {"description": "A failure of ours. After 503 or 507, try again later.", "content": _CONTENT},
}


def describe(error: Exception) -> tuple[ProblemDetails, Mapping[str, str]]:
    """What the client is told, and the headers that go with it."""
    headers: Mapping[str, str] = {}
    errors: list[FieldProblem] = []
    if outage := _outage(error):
        _log.error("A request met an outage: %s", getattr(error, "orig", error))
        error = outage
    elif isinstance(error, OSError):
        _log.error("A request failed", exc_info=error)
    if isinstance(error, ServiceError):
        status, detail, headers = error.status, str(error), error.headers
        if isinstance(error, InvalidField):
            detail = error.fault.sentence()
        if error.field:
            errors = [FieldProblem(field=error.field, detail=detail)]
    elif isinstance(error, HTTPException):
        status, detail, headers = HTTPStatus(error.status_code), error.detail, error.headers or {}
    elif isinstance(error, RequestValidationError):
        status = HTTPStatus.UNPROCESSABLE_ENTITY
        # The first key says where in the request the value was.
        faults = [fault_of({**each, "loc": each["loc"][1:]}) for each in error.errors()[:_MOST_FAULTS]]
        detail = " ".join(dict.fromkeys(fault.sentence() for fault in faults))
        errors = [FieldProblem(field=fault.field, detail=fault.sentence()) for fault in faults if fault.keys]
        if isinstance(error.body, bytes):
            detail = "Send the body as JSON, with the header `Content-Type: application/json`."
    else:
        status, detail = (
            HTTPStatus.INTERNAL_SERVER_ERROR,
            "Something went wrong on our side. Try again later.",
        )
    preview = error.preview if isinstance(error, NotDone) else None
    problem = ProblemDetails(
        title=status.phrase, status=status, detail=detail, errors=errors, preview=preview
    )
    return problem, headers


def _outage(error: Exception) -> ServiceError | None:
    if is_out_of_space(error):
        return InsufficientStorage()
    if isinstance(error, OperationalError | PoolTimeout):
        return Unavailable("database")
    return Unavailable("storage") if isinstance(error, StoreUnreachable) else None


def problem_response(problem: ProblemDetails, headers: Mapping[str, str]) -> JSONResponse:
    body = problem.model_dump(
        mode="json", exclude={key for key in ("errors", "preview") if not getattr(problem, key)}
    )
    return JSONResponse(body, problem.status, headers, MEDIA_TYPE)
