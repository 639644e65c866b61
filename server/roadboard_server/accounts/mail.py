"""The outbox. An e-mail is written with the change that it tells of, and sent afterwards."""

import logging
import smtplib
import ssl
from collections.abc import Iterable
from datetime import timedelta
from email.message import EmailMessage
from email.utils import format_datetime, make_msgid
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
_PORTS = {"smtp": 587, "smtps": 465, "smtp+plain": 25}
_LOOPBACK = ("localhost", "127.0.0.1", "::1")

_log = logging.getLogger(__name__)


def notify(settings: Settings, session: Session, users: Iterable[User], subject: str, body: str) -> None:
    """News, for those who have not turned it off."""
    if settings.smtp_url:
        body += f"\n\n-- \nTurn these messages off at {settings.link('/account')}"
        session.add_all(
            OutboxEmail(user_id=user.id, subject=subject, body=body) for user in users if user.wants_mail
        )


def send_pending_emails(settings: Settings, db: Database) -> None:
    """Stops at the first trouble with the server. Any number of processes may do this at once."""
    while settings.smtp_url and (taken := _take_next(settings, db)):
        mail, message = taken
        try:
            with _connect(settings.smtp_url) as server:
                server.send_message(message, to_addrs=[mail.user.email])
        except (OSError, ValueError) as error:
            _log.warning("Attempt %d at e-mail %d failed: %s", mail.attempts, mail.id, error)
            if not isinstance(error, smtplib.SMTPRecipientsRefused):
                return
        else:
            with db.write() as session:
                session.execute(sa.delete(OutboxEmail).where(OutboxEmail.id == mail.id))


def _take_next(settings: Settings, db: Database) -> tuple[OutboxEmail, EmailMessage] | None:
    with db.write() as session:
        due = (
            sa.select(OutboxEmail)
            .where(OutboxEmail.due_at <= utc_now())
            .order_by(OutboxEmail.attempts, OutboxEmail.id)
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
    message["From"], message["To"] = settings.mail_from, recipient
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
