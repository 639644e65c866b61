"""What organizers tell everyone: on the pages, in the feed and by mail."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import timedelta

from roadboard_server.challenges.announcement_models import Announcement, announcements_of
from roadboard_server.errors import Invalid, NotFound
from roadboard_server.organizing.announcement_mail import mail, rewrite_unsent
from roadboard_server.organizing.context import OrganizerContext
from roadboard_server.text import counted, free_text
from roadboard_server.times import utc_now

LONGEST_TEXT = 10_000
_REPEAT_WITHIN = timedelta(minutes=10)


@dataclass(frozen=True)
class Posted:
    announcement: Announcement
    recipients: int
    """How many people it was mailed to just now."""


def post(context: OrganizerContext, text: str, *, by_mail: bool) -> Posted:
    """Repeating the newest at once, as after a lost answer or to add the mail, makes no second one."""
    text = _checked(text)
    newest = next(iter(announcements_of(context.session, context.challenge, 1)), None)
    if newest and newest.text == text and utc_now() - newest.posted_at < _REPEAT_WITHIN:
        return correct(context, newest.id, text, by_mail=by_mail)
    announcement = _add(context, text, is_automatic=False)
    posted = Posted(announcement, mail(context, [announcement], utc_now()) if by_mail else 0)
    _record(context, "posted an announcement", posted)
    return posted


def post_changes(context: OrganizerContext, sentences: Sequence[str]) -> Announcement:
    """The audit log has the changes themselves."""
    return _add(context, "\n".join(sentences), is_automatic=True)


def correct(context: OrganizerContext, announcement_id: int, text: str | None, *, by_mail: bool) -> Posted:
    """None keeps the text. Each version is mailed at most once, and mail that still waits gets the new."""
    announcement = _announcement(context, announcement_id)
    text = announcement.text if text is None else _checked(text)
    if is_new := text != announcement.text:
        announcement.text, announcement.corrected_at = text, utc_now()
    is_due = by_mail and not (announcement.mailed_at and announcement.mailed_at >= announcement.updated_at)
    if not (is_new or is_due):
        return Posted(announcement, 0)
    rewrite_unsent(context, announcement, keep_it=not is_due)
    posted = Posted(announcement, mail(context, [announcement], utc_now()) if is_due else 0)
    if is_new or posted.recipients:
        _record(context, "corrected an announcement" if is_new else "mailed an announcement", posted)
    return posted


def delete(context: OrganizerContext, announcement_id: int) -> None:
    """Mail that still waits is not sent."""
    announcement = _announcement(context, announcement_id)
    rewrite_unsent(context, announcement, keep_it=False)
    context.record("deleted an announcement", announcement.headline)
    context.session.delete(announcement)


def _checked(text: str) -> str:
    if not (text := free_text(text, "announcement", LONGEST_TEXT)):
        raise Invalid("The announcement is empty.", field="text")
    return text


def _add(context: OrganizerContext, text: str, *, is_automatic: bool) -> Announcement:
    announcement = Announcement(challenge=context.challenge, text=text, is_automatic=is_automatic)
    context.session.add(announcement)
    context.session.flush()
    return announcement


def _announcement(context: OrganizerContext, announcement_id: int) -> Announcement:
    announcement = context.session.get(Announcement, announcement_id)
    if announcement is None or announcement.challenge_id != context.challenge.id:
        raise NotFound("This challenge has no such announcement.")
    return announcement


def _record(context: OrganizerContext, action: str, posted: Posted) -> None:
    mailed = f" (mailed to {counted(posted.recipients, 'member')})" * bool(posted.recipients)
    context.record(action, posted.announcement.headline + mailed)
