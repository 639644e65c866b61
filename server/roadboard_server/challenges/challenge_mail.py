"""Mail about a challenge, which ends with where to ask."""

from collections.abc import Iterable
from datetime import datetime

from sqlalchemy.orm import Session

from roadboard_server.accounts.mail import notify
from roadboard_server.accounts.models import User
from roadboard_server.challenges.models import Challenge
from roadboard_server.settings import Settings


def notify_about(
    settings: Settings,
    session: Session,
    challenge: Challenge,
    users: Iterable[User],
    subject: str,
    body: str,
    path: str,
    due_at: datetime | None = None,
) -> int:
    """Returns how many people it goes to. No one is told of a draft."""
    if challenge.is_draft:
        return 0
    places = {"Write to the organizers": challenge.settings.contact, "Forum": challenge.settings.forum}
    footer = [f"{label}: {place}" for label, place in places.items() if place]
    text = f"{body}\n\n{settings.link(path)}"
    return notify(settings, session, users, f"[{challenge.title}] {subject}", text, footer, due_at)
