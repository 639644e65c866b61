"""Requests that the rules turn down. The API, the pages and the commands all show the same words."""

import math
from datetime import timedelta
from http import HTTPStatus

from roadboard.errors import RoadboardError


class Refusal(RoadboardError):
    status = HTTPStatus.BAD_REQUEST

    def __init__(self, message: str) -> None:
        super().__init__(message)
        self.headers: dict[str, str] = {}


class NotSignedIn(Refusal):
    status = HTTPStatus.UNAUTHORIZED

    def __init__(self, message: str) -> None:
        super().__init__(message)
        self.headers["WWW-Authenticate"] = "Bearer"


class Forbidden(Refusal):
    status = HTTPStatus.FORBIDDEN


class NotFound(Refusal):
    status = HTTPStatus.NOT_FOUND


class Conflict(Refusal):
    status = HTTPStatus.CONFLICT


class Gone(Refusal):
    status = HTTPStatus.GONE


class WrongProtocol(Refusal):
    status = HTTPStatus.PRECONDITION_FAILED


class TooLarge(Refusal):
    status = HTTPStatus.REQUEST_ENTITY_TOO_LARGE


class WrongMediaType(Refusal):
    status = HTTPStatus.UNSUPPORTED_MEDIA_TYPE


class Invalid(Refusal):
    status = HTTPStatus.UNPROCESSABLE_ENTITY


class TooSoon(Refusal):
    status = HTTPStatus.TOO_MANY_REQUESTS

    def __init__(self, message: str, wait: timedelta) -> None:
        super().__init__(message)
        self.headers["Retry-After"] = str(max(1, math.ceil(wait.total_seconds())))


class NoRoom(Refusal):
    status = HTTPStatus.INSUFFICIENT_STORAGE

    def __init__(self) -> None:
        super().__init__("The site's disk has no room for this now. No slot was used. Tell the organizers.")


class Unavailable(Refusal):
    status = HTTPStatus.SERVICE_UNAVAILABLE

    def __init__(self, part: str) -> None:
        super().__init__(f"The site cannot reach its {part} just now. Try again in a moment.")
        self.headers["Retry-After"] = "10"
