"""Gives the writing routes of a router `dry_run` and `confirm`."""

from collections.abc import AsyncIterator, Callable
from typing import Annotated, Any, get_type_hints

from fastapi import Depends, Query, Request, Response
from fastapi.responses import JSONResponse
from fastapi.routing import APIRoute

from roadboard_server.challenges.watching import watched_by
from roadboard_server.errors import Invalid
from roadboard_server.http.dependencies import SignedIn
from roadboard_server.http.visitor_cache import Handler
from roadboard_server.previews.consequences import ANYTHING, ActionPreview
from roadboard_server.previews.trials import NotDone, Trial

MAY_LOSE = {"x-may-need-confirm": True}
"""In a route's `openapi_extra`, it has the consequences checked even if no one asks for them."""

_DRY_RUN = "If true, nothing is changed, and the answer is 200 with a preview of the consequences."
_CONFIRM = f"A preview's `digest`, or `{ANYTHING}`. If the consequences are others by now, the answer is 409."


async def _watch(
    request: Request,
    user: SignedIn,
    dry_run: Annotated[bool, Query(description=_DRY_RUN)] = False,
    confirm: Annotated[str | None, Query(description=_CONFIRM)] = None,
) -> AsyncIterator[None]:
    request.state.is_dry_run = dry_run
    may_lose = MAY_LOSE.items() <= (request.scope["route"].openapi_extra or {}).items()
    is_watched = dry_run or confirm is not None or may_lose
    with watched_by(Trial(user, dry_run, confirm) if is_watched else None):
        yield


class WithPreview(APIRoute):
    """A router's `route_class`. Each of its writing routes must do its work in one transaction."""

    def __init__(self, path: str, endpoint: Callable[..., Any], **options: Any) -> None:
        if "GET" not in options["methods"]:
            options["dependencies"] = [*options["dependencies"], Depends(_watch, scope="function")]
            if options["status_code"] in (None, 200):
                options["response_model"] = get_type_hints(endpoint)["return"] | ActionPreview
            else:
                answer = {"model": ActionPreview, "description": "The answer to a dry run."}
                options["responses"] = {**options["responses"], 200: answer}
        super().__init__(path, endpoint, **options)

    def get_route_handler(self) -> Handler:
        act = super().get_route_handler()

        async def handle(request: Request) -> Response:
            try:
                return await act(request)
            except NotDone as stop:
                if not request.state.is_dry_run:
                    raise
                return JSONResponse(stop.preview.model_dump(mode="json"))

        return handle


async def refuse_unknown_dry_run(request: Request) -> None:
    """Or a route that has no preview would do the real thing."""
    is_asked = request.method != "GET" and "dry_run" in request.query_params
    if is_asked and not isinstance(request.scope["route"], WithPreview):
        raise Invalid("This route has no dry run. Nothing was changed.", field="dry_run")
