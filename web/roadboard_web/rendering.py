"""Jinja, and what every page is given."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import Annotated, Any

import jinja2
from fastapi import Depends, Request
from fastapi.responses import HTMLResponse
from sqlalchemy.exc import SQLAlchemyError

from roadboard.report.rendering import environment
from roadboard_server.accounts.models import User
from roadboard_server.accounts.passwords import SHORTEST_PASSWORD
from roadboard_server.challenges.clock import by_the_clock
from roadboard_server.challenges.organizers import organized_ids
from roadboard_server.challenges.schedule import is_frozen, phase_of
from roadboard_server.errors import NotSignedIn, ServiceError
from roadboard_server.http.dependencies import CurrentSite, browser_user
from roadboard_server.http.errors import ProblemDetails
from roadboard_server.submissions.details import DECLARATIONS
from roadboard_server.times import readable_time
from roadboard_web import filters, prose
from roadboard_web.security_headers import is_private

_templates = environment(jinja2.PackageLoader("roadboard_web"))
_templates.filters.update(
    markdown=prose.markdown,
    pictures=prose.pictures,
    cover_path=prose.cover_path,
    time=readable_time,
    milliseconds=filters.milliseconds,
    frame_rate=filters.frame_rate,
    interval_axis=filters.interval_axis,
)
_templates.globals.update(
    DECLARATIONS=DECLARATIONS,
    SHORTEST_PASSWORD=SHORTEST_PASSWORD,
    is_frozen=partial(by_the_clock, is_frozen),
    phase=partial(by_the_clock, phase_of),
)


@dataclass
class _Page:
    request: Request
    site: CurrentSite
    viewer: Annotated[User | None, Depends(browser_user)]

    def __post_init__(self) -> None:
        # Now, since a page that took a second connection while it holds one could starve the pool.
        self._is_organizer = self._viewer_organizes()

    @property
    def user(self) -> User:
        """For a page that needs one. A visitor is sent to sign in."""
        if self.viewer is None:
            raise NotSignedIn("Sign in first.")
        return self.viewer

    def render(self, template: str, status: int = 200, /, **values: Any) -> HTMLResponse:
        settings = self.site.settings
        common = {
            "site_name": settings.site_name,
            "has_own_logo": settings.site_logo is not None,
            "logo_unfurls": self.request.app.state.logo.unfurls,
            "privacy_url": settings.privacy_url,
            "imprint_url": settings.imprint_url,
            "viewer": self.viewer,
            "viewer_organizes": self._is_organizer,
            "is_private": is_private(self.request.scope),
            "has_mail": bool(settings.smtp_url),
            "site_url": settings.public_url or str(self.request.base_url).rstrip("/"),
            "request": self.request,
            "path": self.request.scope["path"],
        }
        return HTMLResponse(_templates.get_template(template).render(common | values), status)

    def render_refusal(self, template: str, refusal: ServiceError, **values: Any) -> HTMLResponse:
        response = self.render(
            template, refusal.status, error=str(refusal), refused_field=refusal.field, **values
        )
        response.headers.update(refusal.headers)
        return response

    def _viewer_organizes(self) -> bool:
        if self.viewer is None or self.viewer.is_organizer:
            return self.viewer is not None
        with self.site.db.read() as session:
            return session.scalar(organized_ids(self.viewer).limit(1)) is not None


Page = Annotated[_Page, Depends()]


def render_error(request: Request, problem: ProblemDetails, headers: Mapping[str, str]) -> HTMLResponse:
    site = request.app.state.site
    page = _Page(request, site, None)
    with suppress(SQLAlchemyError):  # The database may be the very trouble.
        page = _Page(request, site, browser_user(request, site))
    response = page.render("error.html", problem.status, problem=problem)
    response.headers.update(headers)
    return response
