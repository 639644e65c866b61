"""Requests that the rules turn down. The API, the pages and the commands all show the same words."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta
from http import HTTPStatus

from roadboard.errors import RoadboardError


class ServiceError(RoadboardError):
    status = HTTPStatus.BAD_REQUEST

    def __init__(self, message: str, *, field: str | None = None) -> None:
        """`field` is the request's key that is at fault. A page shows the message beside it."""
        super().__init__(message)
        self.field = field
        self.headers: dict[str, str] = {}


@contextmanager
def concerning(field: str | None) -> Iterator[None]:
    """A refusal in this block is about that key of the request."""
    try:
        yield
    except ServiceError as error:
        error.field = field
        raise


class NotSignedIn(ServiceError):
    status = HTTPStatus.UNAUTHORIZED

    def __init__(self, message: str) -> None:
        super().__init__(message)
        self.headers["WWW-Authenticate"] = "Bearer"


class Forbidden(ServiceError):
    status = HTTPStatus.FORBIDDEN


class NotFound(ServiceError):
    status = HTTPStatus.NOT_FOUND


class Conflict(ServiceError):
    status = HTTPStatus.CONFLICT


class Gone(ServiceError):
    status = HTTPStatus.GONE


class WrongProtocol(ServiceError):
    status = HTTPStatus.PRECONDITION_FAILED


class TooLarge(ServiceError):
    status = HTTPStatus.REQUEST_ENTITY_TOO_LARGE


class WrongMediaType(ServiceError):
    status = HTTPStatus.UNSUPPORTED_MEDIA_TYPE


class Invalid(ServiceError):
    status = HTTPStatus.UNPROCESSABLE_ENTITY


class RateLimited(ServiceError):
    status = HTTPStatus.TOO_MANY_REQUESTS

    def __init__(self, message: str, wait: timedelta) -> None:
        super().__init__(message)
        self.headers["Retry-After"] = str(max(1, math.ceil(wait.total_seconds())))


class InsufficientStorage(ServiceError):
    status = HTTPStatus.INSUFFICIENT_STORAGE

    def __init__(self) -> None:
        super().__init__(
            "The site's disk has no room for this now. It does not count against your quota. "
            "Tell the organizers."
        )


class Unavailable(ServiceError):
    status = HTTPStatus.SERVICE_UNAVAILABLE

    def __init__(self, part: str) -> None:
        super().__init__(f"The site cannot reach its {part} just now. Try again in a moment.")
        self.headers["Retry-After"] = "10"
