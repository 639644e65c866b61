"""Who is admitted to which challenge.

Without mail nothing proves an address, so each challenge's organizers decide whom they let in.
"""

import enum
import re
import secrets
from datetime import timedelta

import sqlalchemy as sa
from sqlalchemy.orm import Session

from roadboard_server.accounts.models import TokenKind, User
from roadboard_server.accounts.tokens import digest_of, revoke_all
from roadboard_server.challenges import audit
from roadboard_server.challenges.models import Challenge
from roadboard_server.challenges.organizers import organizes
from roadboard_server.challenges.people_models import Registration
from roadboard_server.errors import Forbidden, Invalid, NotFound
from roadboard_server.rate_limits import RateLimit
from roadboard_server.settings import Settings
from roadboard_server.times import utc_now

_REQUESTS = RateLimit("requests for admission", 10, timedelta(days=1))


class Admission(enum.StrEnum):
    ADMITTED = "admitted"
    WAITING = "waiting"
    NOT_ADMITTED = "not admitted"


def new_code() -> str:
    return "-".join(secrets.token_hex(2) for _ in range(4))


def code_digest(code: str) -> str:
    """However it was typed."""
    return digest_of(re.sub(r"\W", "", code).lower())


def challenge_of_code(session: Session, code: str) -> Challenge:
    is_it = Challenge.registration_digest == code_digest(code)
    if challenge := session.scalar(sa.select(Challenge).where(is_it)):
        return challenge
    raise Invalid(
        "This registration code is not valid. Leave it out to ask for approval instead.", field="code"
    )


def admission_of(settings: Settings, session: Session, user: User, challenge: Challenge) -> Admission:
    if settings.smtp_url or not user.needs_admission or organizes(session, user, challenge):
        return Admission.ADMITTED
    if registration := session.get(Registration, (user.id, challenge.id)):
        return Admission.ADMITTED if registration.admitted_at else Admission.WAITING
    return Admission.NOT_ADMITTED


def require_admitted(settings: Settings, session: Session, user: User, challenge: Challenge) -> None:
    admission = admission_of(settings, session, user, challenge)
    if admission is Admission.WAITING:
        raise Forbidden("Your request to take part in this challenge is waiting for its organizers.")
    if admission is Admission.NOT_ADMITTED:
        raise Forbidden(
            "Your account is not admitted to this challenge yet. Give its registration code, or ask its "
            f"organizers for approval, at {settings.link(f'/teams/{challenge.slug}')}"
        )


def ask_for_admission(
    settings: Settings, session: Session, user: User, challenge: Challenge, code: str
) -> Admission:
    """Admits the user at once if they give the challenge's code. Safe to repeat."""
    before = admission_of(settings, session, user, challenge)
    if before is not Admission.ADMITTED and code.strip():
        if challenge_of_code(session, code).id != challenge.id:
            raise Invalid("This registration code belongs to another challenge.", field="code")
        admit(session, user, challenge.id)
        audit.record(session, user, challenge, "gave the registration code")
    elif before is Admission.NOT_ADMITTED:
        _REQUESTS.spend(session, f"{user.id} in {challenge.id}")
        session.add(Registration(user_id=user.id, challenge_id=challenge.id))
        audit.record(session, user, challenge, "asked for admission")
    session.flush()
    return admission_of(settings, session, user, challenge)


def withdraw_request(session: Session, user: User, challenge: Challenge) -> None:
    registration = session.get(Registration, (user.id, challenge.id))
    if registration is None or registration.admitted_at:
        raise NotFound("You have no request that waits for this challenge's organizers.")
    session.delete(registration)
    audit.record(session, user, challenge, "withdrew a request for admission")


def admit(session: Session, user: User, challenge_id: int) -> None:
    session.merge(Registration(user_id=user.id, challenge_id=challenge_id, admitted_at=utc_now()))
    # An organizer of another challenge may hold one, and must not follow the account here.
    revoke_all(session, user, TokenKind.PASSWORD_LINK)
