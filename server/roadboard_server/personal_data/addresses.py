"""Changing an account's address. As at sign-up, a mailed link proves it, or else organizers vouch for it.

Whether the new address has an account is told only to whoever has proven it or is asked to vouch.
"""

import logging
import smtplib
from datetime import timedelta

import sqlalchemy as sa
from sqlalchemy.orm import Session

from roadboard_server.accounts.address_models import AddressChange, FormerMailbox, cancel_change
from roadboard_server.accounts.mail import send_now
from roadboard_server.accounts.mailbox_digests import mailbox_digester
from roadboard_server.accounts.mailboxes import mailbox_of
from roadboard_server.accounts.models import OutboxEmail, TokenKind, User
from roadboard_server.accounts.redaction import replacing_address
from roadboard_server.accounts.tokens import PASSWORD_LINK_LIFE, digest_of, new_secret, revoke_all
from roadboard_server.accounts.users import require_address, users_of_mailbox
from roadboard_server.challenges import audit
from roadboard_server.errors import Conflict, Invalid, NotFound, Unavailable, concerning
from roadboard_server.personal_data.mailboxes import lock_all_challenges, pass_on_traces
from roadboard_server.personal_data.stored_text import rewrite_columns, text_columns
from roadboard_server.rate_limits import RateLimit
from roadboard_server.settings import Settings
from roadboard_server.site import Site
from roadboard_server.submissions.traces import leave_traces
from roadboard_server.teams.queries import teams_of
from roadboard_server.times import utc_now

APPROVAL_LIFE = timedelta(days=30)

_PER_ACCOUNT = RateLimit("requests for a new address", 5, timedelta(hours=1))
_PER_ADDRESS = RateLimit("links mailed to this new address", 5, timedelta(hours=1))
_NAMING_ACCOUNTS = {"audit_events", "final_entries", "former_members"}

_log = logging.getLogger(__name__)


def ask_for_change(site: Site, user: User, email: str) -> AddressChange:
    """It replaces an earlier request."""
    with concerning("email"):
        address = require_address(email)
    if address == user.email:
        raise Invalid("This is your address already.", field="email")
    secret = new_secret() if site.settings.smtp_url else None
    change = AddressChange(
        user_id=user.id,
        email=address,
        link_digest=secret and digest_of(secret),
        approved_in=[],
        expires_at=utc_now() + (PASSWORD_LINK_LIFE if secret else APPROVAL_LIFE),
    )
    with site.db.write() as session:
        _PER_ACCOUNT.spend(session, str(user.id))
        if secret:
            _PER_ADDRESS.spend(session, mailbox_digester(session)(address))
    if secret:
        _mail_link(site.settings, address, secret)
    with site.db.write() as session:
        session.merge(change)
        if secret:
            body = (
                f"Someone who is signed in to your account has asked to change its address to {address}. "
                f"If that was not you, change your password at once, which ends the request."
                f"\n\n{site.settings.link('/account')}"
            )
            session.add(OutboxEmail(user_id=user.id, subject="A new address for your account", body=body))
    return change


def pending_change(session: Session, user: User) -> AddressChange | None:
    change = session.get(AddressChange, user.id)
    return change if change and change.expires_at > utc_now() else None


def change_of_link(session: Session, user: User, secret_or_link: str) -> AddressChange:
    """The link alone is not enough, or a mistyped address would give the account to a stranger."""
    change = pending_change(session, user)
    if change and change.link_digest == digest_of(secret_or_link.strip().rpartition("/")[2]):
        return change
    raise NotFound(
        "This link is unknown, used or expired, or you are signed in to another account. Ask for a new one."
    )


def confirm_change(site: Site, user: User, link: str) -> None:
    with site.db.write(is_slow=True) as session:
        lock_all_challenges(session)
        change = change_of_link(session, user, link)
        set_address(site.settings, session, change.user, change.user, change.email, is_proven=True)


def set_address(
    settings: Settings, session: Session, actor: audit.Actor, user: User, address: str, *, is_proven: bool
) -> None:
    """Needs `lock_all_challenges`. A proven address displaces a sign-up that is not confirmed yet."""
    old, is_respelled = user.email, user.mailbox == mailbox_of(address)
    for other in users_of_mailbox(session, address):
        if other is user or (is_respelled and other.email != address):
            continue
        if other.verified_at or not is_proven:
            raise Conflict(f"{address}, or another spelling of it, already has an account.")
        session.delete(other)
    if not is_respelled:
        digest = mailbox_digester(session)(old)
        leave_traces(session, user, [digest])
        session.merge(FormerMailbox(user_id=user.id, digest=digest))
    # The old address may become someone else's.
    naming = [column for column in text_columns() if column.table.name in _NAMING_ACCOUNTS]
    rewrite_columns(session, naming, replacing_address(old, address))
    user.email, user.mailbox = address, mailbox_of(address)
    cancel_change(session, user)
    revoke_all(session, user, TokenKind.PASSWORD_LINK)  # They went to the old address.
    pass_on_traces(settings, session, old)
    detail = f"{address}, formerly {old}"
    audit.record(session, actor, None, "changed an address", detail)
    for team in teams_of(session, user):
        audit.record(session, actor, team.challenge, "changed an address", detail, team=team)


def prune_changes(session: Session) -> None:
    session.execute(sa.delete(AddressChange).where(AddressChange.expires_at <= utc_now()))


def _mail_link(settings: Settings, address: str, secret: str) -> None:
    body = (
        f"To make this the address of your account at {settings.link('')}, open the link below and sign in "
        "with your present address.\nThe link works once, for 24 hours. If you did not ask for it, you need "
        f"do nothing.\n\n{settings.link(f'/account/address/{secret}')}"
    )
    try:
        send_now(settings, address, "Confirm your new address", body)
    except smtplib.SMTPRecipientsRefused:
        raise Invalid("The mail server refuses this address.", field="email") from None
    except (OSError, ValueError) as error:
        _log.warning("The link for a new address could not be sent: %s", error)
        raise Unavailable("mail server") from None
