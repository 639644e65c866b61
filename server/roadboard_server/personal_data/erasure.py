"""Deleting an account, and its address wherever it stands. No leaderboard or final ranking changes."""

from collections.abc import Iterator
from functools import partial

import sqlalchemy as sa
from sqlalchemy.orm import Session

from roadboard_server.accounts.address_models import AddressChange, FormerMailbox
from roadboard_server.accounts.mailbox_digests import mailbox_digester
from roadboard_server.accounts.models import Identity, User
from roadboard_server.accounts.redaction import (
    Rewrite,
    replacing_address,
    replacing_mailboxes,
    rewritten,
)
from roadboard_server.accounts.tokens import digest_of
from roadboard_server.challenges import audit
from roadboard_server.challenges.models import Challenge, Split
from roadboard_server.challenges.organizers import challenges_of, organizers_of
from roadboard_server.database import ModelJson, after_commit
from roadboard_server.errors import Conflict
from roadboard_server.organizing.co_organizers import remove_organizer
from roadboard_server.organizing.context import OrganizerContext
from roadboard_server.personal_data.mailboxes import pass_on_traces
from roadboard_server.personal_data.purging import purge
from roadboard_server.personal_data.references import user_references
from roadboard_server.personal_data.stored_text import rewrite_columns, text_columns
from roadboard_server.rate_limits import forget
from roadboard_server.site import Site
from roadboard_server.submissions.files import delete_file_after_commit
from roadboard_server.submissions.models import FinalEntry, Listing, Outcome, Submission, Upload
from roadboard_server.submissions.team_changes import has_entries, part
from roadboard_server.submissions.traces import leave_traces
from roadboard_server.teams.models import FormerMember, Team
from roadboard_server.teams.queries import members_of, notify_team, teams_of
from roadboard_server.uploads.resumable import remove

_ON_LEADERBOARDS = {"listings", "final_entries", "amendments"}


def only_organizer_of(session: Session, user: User) -> list[Challenge]:
    return [each for each in challenges_of(session, user) if len(organizers_of(session, each)) == 1]


def consequences(session: Session, user: User) -> Iterator[str]:
    """In sentences that fit both the account's owner and the host."""
    for team in teams_of(session, user):
        name = f'"{team.name}" in {team.challenge.title}'
        if len(members_of(session, team.id)) > 1:
            yield f"The account leaves the team {name}, which keeps all submissions."
        elif has_entries(session, team):
            yield (
                f"The team {name} has no member left. Its submissions keep their ranks, with the names of "
                "the team and the authors, and no one can edit or withdraw them afterwards."
            )
        else:
            yield f"The team {name} is dissolved."
    for challenge in challenges_of(session, user):
        yield f"The account no longer organizes {challenge.title}."


def require_erasable(session: Session, actor: audit.Actor, user: User) -> None:
    if slugs := [challenge.slug for challenge in only_organizer_of(session, user)]:
        advice = (
            f"Invite another at /manage/{slugs[0]}/people and let them accept, or delete the challenge."
            if isinstance(actor, User)
            else f"Add another with `roadboard admin organizers {slugs[0]} --add EMAIL`, "
            f"or delete the challenge with `roadboard admin delete {slugs[0]}`."
        )
        raise Conflict(f"This account is the only organizer of {', '.join(slugs)}. {advice}")


def erase(site: Site, session: Session, actor: audit.Actor, user: User, *, with_files: bool = False) -> None:
    """Needs `lock_all_challenges`. `with_files` also deletes the files that a rescoring would need."""
    require_erasable(session, actor, user)
    address, pseudonym = user.email, f"deleted-user-{user.id}"
    former = session.scalars(sa.select(FormerMailbox.digest).where(FormerMailbox.user_id == user.id))
    linked = session.scalars(sa.select(Identity.email).where(Identity.user_id == user.id))
    digests = {*former, *map(mailbox_digester(session), filter(None, [address, *linked]))}
    for challenge in challenges_of(session, user):
        remove_organizer(OrganizerContext(site, session, actor, challenge), address)
    for team in teams_of(session, user):
        _leave(site, session, actor, user, team)
    audit.record(session, actor, None, "deleted an account", address)
    leave_traces(session, user, digests)
    for upload in session.scalars(sa.select(Upload).where(Upload.user_id == user.id)).all():
        remove(site, session, upload)
    forget(session, digest_of(user.mailbox))
    session.flush()
    for column, reference in user_references():
        rows = column.table.update().values({column: None}) if reference.outlasts else column.table.delete()
        session.execute(rows.where(column == user.id))
    session.delete(user)
    pass_on_traces(site.settings, session, address)
    erase_address(site, session, address, digests, pseudonym, with_files=with_files)


def erase_address(
    site: Site, session: Session, address: str, digests: set[str], pseudonym: str, *, with_files: bool
) -> bool:
    """In every spelling of its mailbox and of those with the digests. Returns whether it stood anywhere."""

    def replacing(replacement: str) -> Rewrite:
        exact, alike = (
            replacing_address(address, replacement),
            replacing_mailboxes(session, digests, replacement),
        )
        return lambda text: alike(exact(text))

    rewrite = replacing(pseudonym)
    removed = _remove_whole_addresses(session, rewrite)
    _delete_files(site, session, rewrite, with_files)
    models = [column for column in text_columns() if isinstance(column.type, ModelJson)]
    # The pseudonym might make a setting longer than its limit.
    tables = rewrite_columns(session, models, replacing("_"))
    tables |= rewrite_columns(session, text_columns(), rewrite)
    if tables & _ON_LEADERBOARDS:  # Has every server read its rows again.
        session.execute(sa.update(Split).values(board_version=Split.board_version + 1))
        version = sa.select(Split.board_version).where(Split.id == Listing.split_id).scalar_subquery()
        session.execute(sa.update(Listing).values(board_version=version))
    session.expire_all()
    after_commit(session, partial(purge, site.db))
    return removed or bool(tables)


def _leave(site: Site, session: Session, actor: audit.Actor, user: User, team: Team) -> None:
    """Also a locked or disqualified team."""
    part(session, user, team)
    team.keeps_final = not members_of(session, team.id)
    stay = session.get_one(FormerMember, (team.id, user.id))
    stay.is_bound = team.keeps_final or bool(team.disqualified_for)
    audit.record(session, actor, team.challenge, "deleted a member's account", user.email, team=team)
    body = "A member's account was deleted. Your team keeps all submissions."
    notify_team(site.settings, session, team, "A member has left", body, f"/teams/{team.challenge.slug}")


def _remove_whole_addresses(session: Session, rewrite: Rewrite) -> bool:
    """From the places where a pseudonym would be taken for an address. Returns whether there were any."""
    changes = [
        each for each in session.scalars(sa.select(AddressChange)) if rewrite(each.email) != each.email
    ]
    for change in changes:
        session.delete(change)
    is_found = bool(changes)
    for line in session.scalars(sa.select(FinalEntry)).all():
        if (kept := [each for each in line.contacts if rewrite(each) == each]) != line.contacts:
            line.contacts, is_found = kept, True
    for challenge in session.scalars(sa.select(Challenge)).all():
        if (contact := challenge.settings.contact) and rewrite(contact) != contact:
            challenge.settings, is_found = challenge.settings.model_copy(update={"contact": None}), True
    return is_found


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
