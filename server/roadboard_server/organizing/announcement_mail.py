"""Mails announcements to the teams. Those with one `mailed_at` share a message."""

from collections.abc import Sequence
from datetime import datetime, timedelta

import sqlalchemy as sa

from roadboard_server.accounts.models import OutboxEmail, User
from roadboard_server.challenges.announcement_models import Announcement
from roadboard_server.challenges.challenge_mail import notify_about
from roadboard_server.organizing.context import OrganizerContext
from roadboard_server.teams.models import Membership
from roadboard_server.times import utc_now

_AT_ONCE_PER_HOUR = 4
_GATHERING = timedelta(minutes=15)


def mail(context: OrganizerContext, together: Sequence[Announcement], due_at: datetime) -> int:
    """Returns how many people it goes to."""
    members = sa.select(User).join(Membership).where(Membership.challenge_id == context.challenge.id)
    users = context.session.scalars(members.order_by(User.id)).all()
    if count := _send(context, together, users, due_at):
        for each in together:
            each.mailed_at = due_at
    return count


def mail_changes(context: OrganizerContext, new: Sequence[Announcement]) -> None:
    """After a few in a row, the organizers are still at work, and further ones are gathered."""
    now = utc_now()
    recent = announced(context, Announcement.is_automatic, Announcement.mailed_at > now - timedelta(hours=1))
    times = {each.mailed_at for each in recent if each.mailed_at}
    due_at = max([now, *times])
    if gathered := [each for each in recent if each.is_mail_ahead]:
        _take_back(context, gathered)
    elif len(times) >= _AT_ONCE_PER_HOUR:
        due_at = now + _GATHERING
    mail(context, [*gathered, *new], due_at)


def rewrite_unsent(context: OrganizerContext, announcement: Announcement, *, keep_it: bool) -> None:
    """Its mail that is still in the outbox gets its present text, or goes without it."""
    if sent_at := announcement.mailed_at:
        together = announced(context, Announcement.mailed_at == sent_at)
        waiting = _take_back(context, together)
        if rest := [each for each in together if keep_it or each is not announcement]:
            _send(context, rest, waiting, sent_at)


def take_back_all(context: OrganizerContext) -> None:
    """The outbox gives up on a message within two days."""
    if recent := announced(context, Announcement.mailed_at > utc_now() - timedelta(days=2)):
        _take_back(context, recent)


def announced(context: OrganizerContext, *conditions: sa.SQLColumnExpression[bool]) -> Sequence[Announcement]:
    """Oldest first."""
    own = sa.select(Announcement).where(Announcement.challenge_id == context.challenge.id, *conditions)
    return context.session.scalars(own.order_by(Announcement.id)).all()


def _send(
    context: OrganizerContext, together: Sequence[Announcement], users: Sequence[User], due_at: datetime
) -> int:
    newest = together[-1]
    is_correction = bool(newest.mailed_at and newest.mailed_at < newest.updated_at)
    return notify_about(
        context.site.settings,
        context.session,
        context.challenge,
        users,
        "Correction: " * is_correction + newest.headline
        if len(together) == 1
        else "Changes to the challenge",
        "\n\n".join(each.text for each in together),
        newest.path,
        due_at,
    )


def _take_back(context: OrganizerContext, together: Sequence[Announcement]) -> Sequence[User]:
    """Returns those for whom it was still in the outbox."""
    endings = (f"\n\n{context.site.settings.link(each.path)}\n\n-- \n" for each in together)
    is_its = sa.or_(*(OutboxEmail.body.contains(ending, autoescape=True) for ending in endings))
    ids = context.session.scalars(sa.delete(OutboxEmail).where(is_its).returning(OutboxEmail.user_id)).all()
    return context.session.scalars(sa.select(User).where(User.id.in_(ids)).order_by(User.id)).all()
