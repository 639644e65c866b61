"""What changing an address and erasing an account have in common."""

import sqlalchemy as sa
from sqlalchemy.orm import Session

from roadboard_server.accounts.users import users_of_mailbox
from roadboard_server.challenges.models import Challenge
from roadboard_server.challenges.queries import lock_challenge
from roadboard_server.settings import Settings
from roadboard_server.submissions.traces import inherit


def lock_all_challenges(session: Session) -> None:
    """An address may be in any of them, drafts and archived ones included."""
    for slug in session.scalars(sa.select(Challenge.slug).order_by(Challenge.id)).all():
        lock_challenge(session, slug)


def pass_on_traces(settings: Settings, session: Session, address: str) -> None:
    """An older site may have further accounts of the mailbox, which have shared its quota until now."""
    for other in users_of_mailbox(session, address):
        if other.verified_at:
            inherit(settings, session, other)
