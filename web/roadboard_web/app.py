"""The ASGI application."""

from importlib.metadata import version

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException

from roadboard_server.api import routes as api
from roadboard_server.errors import NotSignedIn, ServiceError
from roadboard_server.http.body_limit import BodyLimit
from roadboard_server.http.csrf import CrossOriginProtection
from roadboard_server.http.drafts import HideDrafts
from roadboard_server.http.errors import OUTAGES, describe, problem_response
from roadboard_server.http.password_queue import PasswordQueue
from roadboard_server.http.representations import ChooseRepresentation, StaticText
from roadboard_server.http.tus_middleware import TusProtocol
from roadboard_server.http.visitor_cache import VisitorCache
from roadboard_server.site import Site
from roadboard_web.logo import read_logo
from roadboard_web.pages import (
    announcements,
    api_docs,
    auth,
    challenges,
    leaderboards,
    logo,
    organizing,
    organizing_teams,
    personal_data,
    providers,
    submissions,
    teams,
)
from roadboard_web.rendering import render_error
from roadboard_web.security_headers import SecurityHeaders, add_safety_headers


def create_app(site: Site) -> FastAPI:
    app = FastAPI(
        title="Roadboard",
        version=version("roadboard"),
        # FastAPI's own documentation pages load their scripts from other hosts.
        docs_url=None,
        redoc_url=None,
    )
    app.state.site, app.state.hashing_turns = site, PasswordQueue()
    app.state.visitor_cache = VisitorCache()
    app.state.logo = read_logo(site.settings)
    app.include_router(api.router)
    for pages in (
        announcements,
        challenges,
        leaderboards,
        submissions,
        auth,
        providers,
        teams,
        personal_data,
        organizing_teams,
        organizing,
        api_docs,
        logo,
    ):
        app.include_router(pages.router, include_in_schema=False)
    app.mount("/static", StaticText(packages=[("roadboard_web", "static"), ("roadboard.report", "styles")]))
    for kind in (ServiceError, HTTPException, RequestValidationError, *OUTAGES):
        app.add_exception_handler(kind, _answer_error)
    app.add_exception_handler(Exception, _answer_crash)
    app.add_middleware(HideDrafts)
    app.add_middleware(BodyLimit)
    # Inside TusProtocol, which can change a request's method.
    app.add_middleware(CrossOriginProtection, answer_error=_answer_error)
    app.add_middleware(TusProtocol)
    app.add_middleware(ChooseRepresentation)
    app.add_middleware(SecurityHeaders)
    return app


def _answer_error(request: Request, error: Exception) -> Response:
    problem, headers = describe(error)
    if request.scope["path"].startswith(("/api/", "/healthz", "/metrics")):
        return problem_response(problem, headers)
    if isinstance(error, NotSignedIn):
        return auth.ask_to_sign_in(request)
    return render_error(request, problem, headers)


def _answer_crash(request: Request, error: Exception) -> Response:
    """Starlette sends this answer past all middleware."""
    response = _answer_error(request, error)
    add_safety_headers(response.headers, request.scope)
    return response
