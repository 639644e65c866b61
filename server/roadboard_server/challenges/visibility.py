"""Keeps drafts from all but their organizers. The functions that find challenges ask here."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from sqlalchemy.orm import Session

from roadboard_server.accounts.models import User
from roadboard_server.challenges.models import Challenge
from roadboard_server.challenges.organizers import open_invitations, organizes
from roadboard_server.challenges.people_models import OrganizerInvitation

FindViewer = Callable[[Session], User | None]

_find_viewer: ContextVar[FindViewer | None] = ContextVar("find_viewer", default=None)


@contextmanager
def viewed_by(find_viewer: FindViewer) -> Iterator[None]:
    """Around each request. Outside of one, the host or the site itself is at work, and sees everything."""
    token = _find_viewer.set(find_viewer)
    try:
        yield
    finally:
        _find_viewer.reset(token)


def may_see(session: Session, challenge: Challenge) -> bool:
    """Someone who is invited to organize a draft sees it too, or they could not accept."""
    if not challenge.is_draft or (find_viewer := _find_viewer.get()) is None:
        return True
    if (viewer := find_viewer(session)) is None:
        return False
    is_theirs = (OrganizerInvitation.user_id == viewer.id) & (
        OrganizerInvitation.challenge_id == challenge.id
    )
    return organizes(session, viewer, challenge) or bool(open_invitations(session, is_theirs))


def split_path(session: Session, challenge: Challenge, name: str) -> str:
    """For a message that may be about a split of other organizers."""
    return f"{challenge.slug}/{name}" if may_see(session, challenge) else "of other organizers"
