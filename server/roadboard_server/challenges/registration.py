"""Getting an account, or back into one.

With mail, both are a mailed link at which the owner of the address chooses a password. Without, a challenge's
organizers vouch for a newcomer, by approval or by their registration code.
"""

import enum
import re
import secrets
from datetime import timedelta
from urllib.parse import urlencode

import sqlalchemy as sa
from sqlalchemy.orm import Session

from roadboard_server.accounts.models import Letter, User
from roadboard_server.accounts.passwords import hash_password
from roadboard_server.accounts.tokens import digest_of
from roadboard_server.accounts.users import add_user, find_user, require_address
from roadboard_server.challenges import audit
from roadboard_server.challenges.models import Challenge
from roadboard_server.challenges.people_models import Registration
from roadboard_server.challenges.queries import all_challenges, get_challenge
from roadboard_server.database import serialise
from roadboard_server.rate_limits import RateLimit
from roadboard_server.refusals import Conflict, Invalid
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


def new_code() -> str:
    return "-".join(secrets.token_hex(2) for _ in range(4))


def code_digest(code: str) -> str:
    """However it was typed."""
    return digest_of(re.sub(r"\W", "", code).lower())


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
    require_address(email)
    with site.db.write() as session:
        _PER_CLIENT.spend(session, client)
    password_hash, has_code = hash_password(password), bool(code.strip())
    with site.db.write() as session:
        challenge = _by_code(session, code) if has_code else _asked_for(session, slug)
        # A code counts for more than a request that waits, but only with its own challenge's organizers.
        waiting = find_user(session, email, lock=True)
        asked = sa.select(Registration.challenge_id).where(Registration.user_id == (waiting and waiting.id))
        may_replace = has_code and session.scalar(asked) in (None, challenge.id)
        user = add_user(session, email, password_hash, is_verified=has_code, replacing_unverified=may_replace)
        session.add(Registration(user_id=user.id, challenge_id=challenge.id))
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
    address, home = require_address(email), site.settings.link("")
    with site.db.write() as session:
        _PER_CLIENT.spend(session, client)
        _PER_ADDRESS.spend(session, digest_of("@".join(_mailbox(address))))
        user = find_user(session, address, lock=True)
        if user is None and may_create:
            user = _of_same_mailbox(session, address)
        if user is None and not may_create:
            return
        user = user or add_user(session, address, None, is_verified=False)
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
            Letter(user_id=user.id, subject=subject, body=f"{body}\n{_LINK_ADVICE}", link_query=query)
        )


def _mailbox(address: str) -> tuple[str, str]:
    name, _, domain = address.partition("@")
    return name.partition("+")[0], domain


def _of_same_mailbox(session: Session, address: str) -> User | None:
    """Or me+1@, me+2@ and so on would each get a quota, and enough scores give hidden labels away."""
    name, domain = _mailbox(address)
    serialise(session, f"mailbox {name}@{domain}")
    is_tagged = User.email.startswith(f"{name}+", autoescape=True) & User.email.endswith(
        f"@{domain}", autoescape=True
    )
    is_same = (User.email == f"{name}@{domain}") | is_tagged
    # An unproven one may be a slip, which must not shut out the real address.
    session.execute(sa.delete(User).where(is_same, User.verified_at.is_(None), User.password_hash.is_(None)))
    return session.scalar(sa.select(User).where(is_same).order_by(User.id).limit(1))


def _by_code(session: Session, code: str) -> Challenge:
    if challenge := session.scalar(
        sa.select(Challenge).where(Challenge.registration_digest == code_digest(code))
    ):
        return challenge
    raise Invalid("This registration code is not valid. Leave it out to ask for approval instead.")


def _asked_for(session: Session, slug: str) -> Challenge:
    if slug:
        return get_challenge(session, slug.replace("\0", ""))
    challenges = challenges_to_ask(session)
    if not challenges:
        raise Conflict("This site has no challenge yet. Ask its host for an account.")
    if len(challenges) > 1:
        raise Invalid("Choose the challenge whose organizers should approve your account.")
    return challenges[0]
