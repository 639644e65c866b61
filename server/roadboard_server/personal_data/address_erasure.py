"""Erasing an address wherever it stands."""

from collections.abc import Collection
from functools import partial

import sqlalchemy as sa
from sqlalchemy.orm import Session

from roadboard_server.accounts.address_models import AddressChange
from roadboard_server.accounts.models import User
from roadboard_server.accounts.redaction import (
    Rewrite,
    replacing_address,
    replacing_mailboxes,
    rewritten,
)
from roadboard_server.challenges.announcement_models import Announcement
from roadboard_server.challenges.models import Challenge, RulesText, Split
from roadboard_server.challenges.organizers import organized_ids
from roadboard_server.database import ModelJson, after_commit
from roadboard_server.personal_data.purging import purge
from roadboard_server.personal_data.stored_text import rewrite_columns, text_columns
from roadboard_server.site import Site
from roadboard_server.submissions.files import delete_file_after_commit
from roadboard_server.submissions.final_models import FinalEntry
from roadboard_server.submissions.models import Listing, Outcome, Submission

ORGANIZERS_TEXTS = {"announcements", "challenges", "rules_texts"}

_ON_LEADERBOARDS = {"listings", "final_entries", "amendments"}


def erase_address(
    site: Site,
    session: Session,
    address: str,
    digests: set[str],
    pseudonym: str,
    *,
    with_files: bool,
    spared_tables: Collection[str] = (),
) -> bool:
    """In every spelling of its mailbox and of those with the digests. Returns whether it stood anywhere."""
    rewrite = _replacing(session, address, digests, pseudonym)
    columns = [column for column in text_columns() if column.table.name not in spared_tables]
    tables = _remove_whole_addresses(session, rewrite)
    if Challenge.__tablename__ not in spared_tables:
        tables |= _remove_contacts(session, rewrite)
    _delete_files(site, session, rewrite, with_files)
    models = [column for column in columns if isinstance(column.type, ModelJson)]
    # The pseudonym might make a setting longer than its limit.
    tables |= rewrite_columns(session, models, _replacing(session, address, digests, "..."))
    rewritten_tables = rewrite_columns(session, columns, rewrite)
    if rewritten_tables & _ON_LEADERBOARDS:  # Has every server read its rows again.
        session.execute(sa.update(Split).values(board_version=Split.board_version + 1))
        version = sa.select(Split.board_version).where(Split.id == Listing.split_id).scalar_subquery()
        session.execute(sa.update(Listing).values(board_version=version))
    session.expire_all()
    after_commit(session, partial(purge, site.db))
    return bool(tables or rewritten_tables)


def may_be_anothers(session: Session, user: User, digests: set[str]) -> bool:
    """Whether other organizers have published the address, and nothing proves that it is the user's.

    Without mail, anyone can sign up under a challenge's contact address.
    """
    if not user.needs_admission:
        return False
    own = organized_ids(user)
    settings = session.scalars(sa.select(Challenge.settings).where(Challenge.id.not_in(own)))
    is_older = Announcement.posted_at < user.created_at
    texts = [
        *(each.model_dump(mode="json") for each in settings),
        *session.scalars(sa.select(RulesText.text).where(RulesText.challenge_id.not_in(own))),
        *session.scalars(sa.select(Announcement.text).where(Announcement.challenge_id.not_in(own), is_older)),
    ]
    return bool(rewritten(texts, _replacing(session, user.email, digests, "")) != texts)


def _replacing(session: Session, address: str, digests: set[str], replacement: str) -> Rewrite:
    exact, alike = replacing_address(address, replacement), replacing_mailboxes(session, digests, replacement)
    return lambda text: alike(exact(text))


def _remove_whole_addresses(session: Session, rewrite: Rewrite) -> set[str]:
    """From the places where a pseudonym would be taken for an address. Returns their tables."""
    tables = set()
    for change in session.scalars(sa.select(AddressChange)).all():
        if rewrite(change.email) != change.email:
            session.delete(change)
            tables.add(change.__tablename__)
    for line in session.scalars(sa.select(FinalEntry)).all():
        if (kept := [each for each in line.contacts if rewrite(each) == each]) != line.contacts:
            line.contacts = kept
            tables.add(line.__tablename__)
    return tables


def _remove_contacts(session: Session, rewrite: Rewrite) -> set[str]:
    tables = set()
    for challenge in session.scalars(sa.select(Challenge)).all():
        if (contact := challenge.settings.contact) and rewrite(contact) != contact:
            challenge.settings = challenge.settings.model_copy(update={"contact": None})
            tables.add(challenge.__tablename__)
    return tables


def _delete_files(site: Site, session: Session, rewrite: Rewrite, with_needed: bool) -> None:
    """Those that are known to hold the address. A file that was never read may, if its sender is gone."""
    stored = sa.select(Submission).where(Submission.blob_key.is_not(None), Submission.outcome.is_not(None))
    quotes = sa.cast(Submission.info, sa.Text).contains("@") | Submission.error.contains("@")
    is_orphan = Submission.user_id.is_(None) & Submission.team_id.is_not(None)
    for each in session.scalars(stored.where(quotes | is_orphan)).all():
        said, is_unread = [each.info, each.error], each.info is None and each.user_id is None
        is_needed = each.outcome is Outcome.SCORED or each.interruption
        if (is_unread or rewritten(said, rewrite) != said) and (with_needed or not is_needed):
            delete_file_after_commit(site, session, each)
