"""The outbox. An e-mail is written with the change that it tells of, and sent afterwards."""

import logging
import smtplib
import ssl
from collections.abc import Iterable, Sequence
from contextlib import ExitStack, suppress
from datetime import datetime, timedelta
from email.headerregistry import Address
from email.message import EmailMessage
from email.utils import format_datetime, make_msgid, parseaddr
from urllib.parse import unquote, urlsplit

import sqlalchemy as sa
from sqlalchemy.orm import Session

from roadboard_server.accounts.models import OutboxEmail, User
from roadboard_server.accounts.tokens import password_link_path
from roadboard_server.database import Database
from roadboard_server.settings import Settings
from roadboard_server.times import utc_now

_MOST_ATTEMPTS = 12
_FIRST_WAIT = timedelta(minutes=1)
"""It doubles with each attempt, so the last comes after about a day and a half."""
_TIMEOUT_SECONDS = 10
_MOST_PER_CONNECTION = 20
"""Providers limit both the connections and the messages of each."""
_PORTS = {"smtp": 587, "smtps": 465, "smtp+plain": 25}
_LOOPBACK = ("localhost", "127.0.0.1", "::1")

_log = logging.getLogger(__name__)


def notify(
    settings: Settings,
    session: Session,
    users: Iterable[User],
    subject: str,
    body: str,
    footer: Sequence[str] = (),
    due_at: datetime | None = None,
) -> int:
    """News, for those who have not turned it off. Returns how many those are."""
    if not settings.smtp_url:
        return 0
    opt_out = f"Turn off these messages from {settings.site_name} at {settings.link('/account')}"
    body = "\n".join([body, "", "-- ", *footer, opt_out])
    mails = [
        OutboxEmail(user_id=user.id, subject=subject, body=body, due_at=due_at or utc_now())
        for user in users
        if user.wants_mail
    ]
    session.add_all(mails)
    return len(mails)


def send_now(settings: Settings, recipient: str, subject: str, body: str) -> None:
    """Past the outbox, for an address that is no account's. Raises OSError or ValueError."""
    assert settings.smtp_url
    with _connect(settings.smtp_url) as server:
        server.send_message(_message(settings, recipient, subject, body), to_addrs=[recipient])


def send_pending_emails(settings: Settings, db: Database) -> None:
    """Stops at the first trouble with the server. Any number of processes may do this at once."""
    while settings.smtp_url and _send_some(settings, db, settings.smtp_url):
        pass


def _send_some(settings: Settings, db: Database, url: str) -> bool:
    """Over one connection. Returns whether to go on."""
    server = None
    with suppress(OSError), ExitStack() as stack:  # A failed goodbye loses nothing.
        for _ in range(_MOST_PER_CONNECTION):
            if not (taken := _take_next(settings, db)):
                return False
            mail, message = taken
            try:
                server = server or stack.enter_context(_connect(url))
                server.send_message(message, to_addrs=[mail.user.email])
            except (OSError, ValueError) as error:
                _log.warning("Attempt %d at e-mail %d failed: %s", mail.attempts, mail.id, error)
                return isinstance(error, smtplib.SMTPRecipientsRefused)
            with db.write() as session:
                session.execute(sa.delete(OutboxEmail).where(OutboxEmail.id == mail.id))
        return True
    return False


def _take_next(settings: Settings, db: Database) -> tuple[OutboxEmail, EmailMessage] | None:
    with db.write() as session:
        due = (
            sa.select(OutboxEmail)
            .where(OutboxEmail.due_at <= utc_now())
            # Someone is waiting for each link, so it does not queue behind an announcement to every team.
            .order_by(OutboxEmail.attempts, OutboxEmail.link_query.is_(None), OutboxEmail.id)
        )
        mail = session.scalar(due.limit(1).with_for_update(skip_locked=True))
        if mail is None:
            return None
        mail.due_at = utc_now() + _FIRST_WAIT * 2**mail.attempts
        mail.attempts += 1
        user, body = mail.user, mail.body
        if mail.link_query is not None:
            body += f"\n\n{settings.link(password_link_path(session, user))}{mail.link_query}"
        if mail.attempts >= _MOST_ATTEMPTS:
            session.delete(mail)
        return mail, _message(settings, user.email, mail.subject, body)


def _message(settings: Settings, recipient: str, subject: str, body: str) -> EmailMessage:
    message = EmailMessage()
    name, sender = parseaddr(str(settings.mail_from))
    message["From"], message["To"] = Address(name or settings.site_name, *sender.rsplit("@", 1)), recipient
    # The library would decode =?utf-8?q?=0A?= in a name into a line break.
    message["Subject"] = " ".join(subject.replace("=?", "= ?").split())
    message["Date"] = format_datetime(utc_now())
    message["Message-ID"] = make_msgid(domain=urlsplit(settings.link("")).hostname)
    message["Auto-Submitted"] = "auto-generated"
    message.set_content(body, cte="quoted-printable")
    return message


def _connect(url: str) -> smtplib.SMTP:
    parts = urlsplit(url)
    host, port, tls = str(parts.hostname), parts.port or _PORTS[parts.scheme], ssl.create_default_context()
    if parts.scheme == "smtps":
        server: smtplib.SMTP = smtplib.SMTP_SSL(host, port, timeout=_TIMEOUT_SECONDS, context=tls)
    else:
        server = smtplib.SMTP(host, port, timeout=_TIMEOUT_SECONDS)
    try:
        if parts.scheme == "smtp" and (parts.username or host not in _LOOPBACK):
            server.starttls(context=tls)
        if parts.username:
            server.login(unquote(parts.username), unquote(parts.password or ""))
    except BaseException:
        server.close()
        raise
    return server
