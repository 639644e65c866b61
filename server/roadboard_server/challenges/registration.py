"""Getting an account, or back into one.

With mail, both are a mailed link at which the owner of the address chooses a password. Without, a challenge's
organizers vouch for a newcomer, by approval or by their registration code.
"""

import enum
from datetime import timedelta
from urllib.parse import urlencode

import sqlalchemy as sa
from sqlalchemy.orm import Session

from roadboard_server.accounts.mailboxes import mailbox_of
from roadboard_server.accounts.models import OutboxEmail, User
from roadboard_server.accounts.passwords import hash_password
from roadboard_server.accounts.tokens import digest_of
from roadboard_server.accounts.users import add_user, normal_address, require_address, users_of_mailbox
from roadboard_server.challenges import audit
from roadboard_server.challenges.models import Challenge
from roadboard_server.challenges.participants import challenge_of_code
from roadboard_server.challenges.people_models import Registration
from roadboard_server.challenges.queries import all_challenges, get_challenge
from roadboard_server.errors import Conflict, Invalid
from roadboard_server.networks import network_digest
from roadboard_server.rate_limits import RateLimit
from roadboard_server.site import Site
from roadboard_server.times import utc_now

_UNCONFIRMED_LIFE = timedelta(days=7)
_PER_CLIENT = RateLimit("sign-ups and password resets from this network address", 60, timedelta(hours=1))
_PER_ADDRESS = RateLimit("links mailed to this address", 5, timedelta(hours=1))
_LINK_ADVICE = "The link works once, for 24 hours. If you did not ask for it, you need do nothing."


class NextStep(enum.StrEnum):
    READ_MAIL = "read mail"
    AWAIT_APPROVAL = "await approval"
    SIGN_IN = "sign in"


def sign_up(
    site: Site, email: str, password: str, code: str, slug: str, client: str, then: str = ""
) -> NextStep:
    """`then` is the page to which a mailed link leads on."""
    if site.settings.smtp_url:
        # A password chosen before the address is proven could be a stranger's.
        if password:
            raise Invalid(
                "Give only your address. This site mails you a link at which you choose a password."
            )
        _mail_link(site, email, client, then, may_create=True)
        return NextStep.READ_MAIL
    address = require_address(email)
    with site.db.write() as session:
        _PER_CLIENT.spend(session, network_digest(site.secret_key, client))
    password_hash, has_code = hash_password(password), bool(code.strip())
    with site.db.write() as session:
        challenge = challenge_of_code(session, code) if has_code else _asked_for(session, slug)
        _require_free_mailbox(session, address, challenge, has_code)
        user = add_user(session, address, password_hash, is_verified=has_code, replacing_unverified=True)
        user.needs_admission = True
        session.add(Registration(user_id=user.id, challenge_id=challenge.id, admitted_at=user.verified_at))
        audit.record(session, user, challenge, "signed up", "with the registration code" * has_code)
    return NextStep.SIGN_IN if has_code else NextStep.AWAIT_APPROVAL


def ask_for_reset(site: Site, email: str, client: str) -> None:
    """Answers alike whether or not the address has an account."""
    if not site.settings.smtp_url:
        raise Conflict("This site sends no mail. Ask an organizer of your challenge for a reset link.")
    _mail_link(site, email, client, "", may_create=False)


def challenges_to_ask(session: Session) -> list[Challenge]:
    """Those without a split are unlisted, unless a co-organizer would have no one else to ask."""
    challenges = all_challenges(session)
    return [challenge for challenge in challenges if challenge.splits] or list(challenges)


def prune_unconfirmed(session: Session) -> None:
    is_stale = User.created_at < utc_now() - _UNCONFIRMED_LIFE
    session.execute(sa.delete(User).where(User.verified_at.is_(None), User.password_hash.is_(None), is_stale))


def _mail_link(site: Site, email: str, client: str, then: str, *, may_create: bool) -> None:
    # An account may be older than the rules for new addresses.
    existing = None if may_create or "@" not in email else normal_address(email)
    address = existing or require_address(email)
    home = site.settings.link("")
    with site.db.write() as session:
        _PER_CLIENT.spend(session, network_digest(site.secret_key, client))
        _PER_ADDRESS.spend(session, digest_of(mailbox_of(address)))
        user = next(iter(users_of_mailbox(session, address)), None)
        # An unproven spelling may be a slip, which must not shut out the real address.
        is_slip = user and user.email != address and not (user.verified_at or user.password_hash)
        if user is None or is_slip:
            if not may_create:
                return
            user = add_user(session, address, None, is_verified=False, replacing_unverified=True)
        if user.verified_at:
            subject, body = "Reset your password", f"Your account at {home} can get a new password below."
        else:
            user.created_at = utc_now()
            subject, body = (
                "Confirm your address",
                f"To finish signing up at {home}, choose a password below.",
            )
        query = f"?{urlencode({'next': then})}" if then else ""
        session.add(
            OutboxEmail(user_id=user.id, subject=subject, body=f"{body}\n{_LINK_ADVICE}", link_query=query)
        )


def _require_free_mailbox(session: Session, address: str, challenge: Challenge, has_code: bool) -> None:
    """It does not tell a stranger how the earlier account is spelled."""
    earlier = users_of_mailbox(session, address)
    if any(user.verified_at for user in earlier):
        raise Conflict(
            f"{address}, or another spelling of it, already has an account. "
            "To enter another challenge, sign in and open its team page."
        )
    # A code counts for more than a request that waits, but only with its own challenge's organizers.
    asked = sa.select(Registration.challenge_id).where(
        Registration.user_id.in_([user.id for user in earlier])
    )
    if earlier and not (has_code and set(session.scalars(asked)) <= {challenge.id}):
        raise Conflict(f"{address}, or another spelling of it, is already waiting for approval.")


def _asked_for(session: Session, slug: str) -> Challenge:
    if slug:
        return get_challenge(session, slug)
    challenges = challenges_to_ask(session)
    if not challenges:
        raise Conflict("This site has no challenge yet. Ask its host for an account.")
    if len(challenges) > 1:
        raise Invalid("Choose the challenge whose organizers should approve your account.")
    return challenges[0]
