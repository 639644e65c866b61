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
from roadboard_server.accounts.passwords import hash_password, password_owner, unchanged
from roadboard_server.accounts.sign_in_limits import Caller
from roadboard_server.accounts.tokens import digest_of
from roadboard_server.accounts.users import (
    add_user,
    normal_address,
    require_address,
    users_of_mailbox,
    vouch_for,
)
from roadboard_server.challenges import audit
from roadboard_server.challenges.models import Challenge
from roadboard_server.challenges.participants import (
    Admission,
    admission_of,
    ask_for_admission,
    challenge_of_code,
)
from roadboard_server.challenges.people_models import Registration
from roadboard_server.challenges.queries import all_challenges, get_challenge
from roadboard_server.errors import Conflict, Invalid, NotSignedIn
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


class Repeated(Conflict):
    """The owner of an account has asked for nothing new."""

    def __init__(self, step: NextStep) -> None:
        super().__init__(f"You have already signed up for this challenge. Your next step is to {step}.")
        self.step = step


def sign_up(
    site: Site, email: str, password: str, code: str, slug: str, client: str, then: str = ""
) -> NextStep:
    """`then` is the page to which a mailed link leads on."""
    network = network_digest(site.secret_key, client)
    if site.settings.smtp_url:
        # A password chosen before the address is proven could be a stranger's.
        if password:
            raise Invalid(
                "Give only your address. This site mails you a link at which you choose a password."
            )
        _mail_link(site, email, network, then, may_create=True)
        return NextStep.READ_MAIL
    address = require_address(email)
    with site.db.write() as session:
        _PER_CLIENT.spend(session, network)
    password_hash, has_code = hash_password(password), bool(code.strip())
    with site.db.write() as session:
        challenge = _wanted(session, code, slug)
        refusal = _mailbox_refusal(session, address, challenge, has_code)
        if refusal is None:
            user = add_user(session, address, password_hash, is_verified=has_code, replacing_unverified=True)
            user.needs_admission = True
            session.add(
                Registration(user_id=user.id, challenge_id=challenge.id, admitted_at=user.verified_at)
            )
            audit.record(session, user, challenge, "signed up", "with the registration code" * has_code)
            return NextStep.SIGN_IN if has_code else NextStep.AWAIT_APPROVAL
    try:
        owner = password_owner(site.db, address, password, Caller(site.secret_key, network))
    except NotSignedIn:
        raise refusal from None
    return _sign_up_again(site, owner, code, slug)


def ask_for_reset(site: Site, email: str, network: str, then: str = "") -> None:
    """Answers alike whether or not the address has an account."""
    if not site.settings.smtp_url:
        raise Conflict("This site sends no mail. Ask an organizer of your challenge for a reset link.")
    _mail_link(site, email, network, then, may_create=False)


def challenges_to_ask(session: Session) -> list[Challenge]:
    """Those without a split are unlisted, unless a co-organizer would have no one else to ask."""
    challenges = [each for each in all_challenges(session) if not each.is_archived]
    return [challenge for challenge in challenges if challenge.splits] or challenges


def prune_unconfirmed(session: Session) -> None:
    is_stale = User.created_at < utc_now() - _UNCONFIRMED_LIFE
    session.execute(sa.delete(User).where(User.verified_at.is_(None), User.password_hash.is_(None), is_stale))


def _sign_up_again(site: Site, owner: User, code: str, slug: str) -> NextStep:
    """The account stays, with its other requests and admissions, and asks this challenge too."""
    with site.db.write() as session:
        challenge = _wanted(session, code, slug)
        same_mailbox = users_of_mailbox(session, owner.email)
        if owner.id not in [user.id for user in same_mailbox]:
            raise Conflict("Your earlier sign-up was removed just now. Try again.")
        user = unchanged(session, owner)
        before = admission_of(site.settings, session, user, challenge)
        after = ask_for_admission(site.settings, session, user, challenge, code)
        if after is before:
            is_in = after is Admission.ADMITTED and user.verified_at
            raise Repeated(NextStep.SIGN_IN if is_in else NextStep.AWAIT_APPROVAL)
        if after is Admission.WAITING:
            return NextStep.AWAIT_APPROVAL
        vouch_for(session, user)
        return NextStep.SIGN_IN


def _mail_link(site: Site, email: str, network: str, then: str, *, may_create: bool) -> None:
    # An account may be older than the rules for new addresses.
    existing = None if may_create or "@" not in email else normal_address(email)
    address = existing or require_address(email)
    home = site.settings.link("")
    with site.db.write() as session:
        _PER_CLIENT.spend(session, network)
        _PER_ADDRESS.spend(session, digest_of(mailbox_of(address)))
        user = next(iter(users_of_mailbox(session, address)), None)
        # An unproven spelling may be a slip, which must not shut out the real address.
        is_slip = user and user.email != address and not (user.verified_at or user.password_hash)
        if user is None or is_slip:
            if not may_create:
                return
            user = add_user(session, address, None, is_verified=False, replacing_unverified=True)
        if user.verified_at:
            subject = "Reset your password"
            body = "You already have an account, so you need not sign up. " * may_create
            body += f"Sign in as {user.email}, and not as {address}. " * (user.email != address)
            body += f"Your account at {home} can get a new password below."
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


def _mailbox_refusal(session: Session, address: str, challenge: Challenge, has_code: bool) -> Conflict | None:
    """It does not tell a stranger how the earlier account is spelled."""
    earlier = users_of_mailbox(session, address)
    advice = "If it is yours, give the same address and password as then"
    if any(user.verified_at for user in earlier):
        return Conflict(
            f"{address}, or another spelling of it, already has an account. {advice}, "
            "or sign in and open this challenge's team page.",
            field="email",
        )
    # A code counts for more than a request that waits, but only with its own challenge's organizers.
    asked = sa.select(Registration.challenge_id).where(
        Registration.user_id.in_([user.id for user in earlier])
    )
    if set(session.scalars(asked)) - ({challenge.id} if has_code else set()):
        return Conflict(
            f"{address}, or another spelling of it, is already waiting for approval. {advice}. "
            "If you no longer know that password, ask the organizers whom you chose to reject the request.",
            field="email",
        )
    return None


def _wanted(session: Session, code: str, slug: str) -> Challenge:
    if code.strip():
        return challenge_of_code(session, code)
    if slug:
        return get_challenge(session, slug)
    challenges = challenges_to_ask(session)
    if not challenges:
        raise Conflict("This site has no challenge yet. Ask its host for an account.")
    if len(challenges) > 1:
        raise Invalid("Choose the challenge whose organizers should approve your account.", field="challenge")
    return challenges[0]
