"""Deleting an account. No leaderboard or final ranking changes."""

from collections.abc import Iterator

import sqlalchemy as sa
from sqlalchemy.orm import Session

from roadboard_server.accounts.address_models import FormerMailbox
from roadboard_server.accounts.mailbox_digests import identity_digests, mailbox_digester
from roadboard_server.accounts.models import Identity, User
from roadboard_server.accounts.tokens import digest_of
from roadboard_server.challenges import audit
from roadboard_server.challenges.models import Challenge
from roadboard_server.challenges.organizers import challenges_of, organizers_of
from roadboard_server.errors import Conflict
from roadboard_server.organizing.co_organizers import remove_organizer
from roadboard_server.organizing.context import OrganizerContext
from roadboard_server.personal_data.address_erasure import ORGANIZERS_TEXTS, erase_address, may_be_anothers
from roadboard_server.personal_data.mailboxes import pass_on_traces
from roadboard_server.personal_data.references import user_references
from roadboard_server.rate_limits import forget
from roadboard_server.site import Site
from roadboard_server.submissions.team_changes import has_entries, part
from roadboard_server.submissions.traces import leave_traces
from roadboard_server.submissions.upload_models import Upload
from roadboard_server.teams.models import FormerMember, Team
from roadboard_server.teams.queries import members_of, notify_team, teams_of
from roadboard_server.uploads.resumable import remove


def only_organizer_of(session: Session, user: User) -> list[Challenge]:
    return [each for each in challenges_of(session, user) if len(organizers_of(session, each)) == 1]


def consequences(session: Session, actor: audit.Actor, user: User) -> Iterator[str]:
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
    if _spared_tables(session, actor, user):
        yield (
            "The address stays in what a challenge's organizers have published, since no e-mail has proven "
            "that it is yours. Ask the site's host to erase it there."
        )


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
    digests, spared = _mailbox_digests(session, user), _spared_tables(session, actor, user)
    for challenge in challenges_of(session, user):
        remove_organizer(OrganizerContext(site, session, actor, challenge), address)
    for team in teams_of(session, user):
        _leave(site, session, actor, user, team)
    audit.record(session, actor, None, "deleted an account", address)
    leave_traces(session, user, digests | identity_digests(session, user))
    for upload in session.scalars(sa.select(Upload).where(Upload.user_id == user.id)).all():
        remove(site, session, upload)
    forget(session, digest_of(user.mailbox))
    session.flush()
    for column, reference in user_references():
        rows = column.table.update().values({column: None}) if reference.outlasts else column.table.delete()
        session.execute(rows.where(column == user.id))
    session.delete(user)
    pass_on_traces(site.settings, session, address)
    erase_address(site, session, address, digests, pseudonym, with_files=with_files, spared_tables=spared)


def _mailbox_digests(session: Session, user: User) -> set[str]:
    former = session.scalars(sa.select(FormerMailbox.digest).where(FormerMailbox.user_id == user.id))
    linked = session.scalars(sa.select(Identity.email).where(Identity.user_id == user.id))
    return {*former, *map(mailbox_digester(session), filter(None, [user.email, *linked]))}


def _spared_tables(session: Session, actor: audit.Actor, user: User) -> set[str]:
    """The host's word counts as proof."""
    is_doubtful = isinstance(actor, User) and may_be_anothers(session, user, _mailbox_digests(session, user))
    return ORGANIZERS_TEXTS if is_doubtful else set()


def _leave(site: Site, session: Session, actor: audit.Actor, user: User, team: Team) -> None:
    """Also a locked or disqualified team."""
    part(session, user, team)
    team.keeps_final = not members_of(session, team.id)
    stay = session.get_one(FormerMember, (team.id, user.id))
    stay.is_bound = team.keeps_final or bool(team.disqualified_for)
    audit.record(session, actor, team.challenge, "deleted a member's account", user.email, team=team)
    body = "A member's account was deleted. Your team keeps all submissions."
    notify_team(site.settings, session, team, "A member has left", body, f"/teams/{team.challenge.slug}")
