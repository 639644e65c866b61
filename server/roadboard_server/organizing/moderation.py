"""Decisions about teams and entries. The team is told of each."""

import sqlalchemy as sa

from roadboard_server.accounts.models import User
from roadboard_server.challenges.models import Split
from roadboard_server.challenges.organizers import could_see_labels, sharing_hidden_labels
from roadboard_server.challenges.people_models import FormerOrganizer
from roadboard_server.errors import Conflict, Invalid
from roadboard_server.organizing.amendments import amend
from roadboard_server.organizing.context import OrganizerContext
from roadboard_server.submissions.models import Outcome, Submission
from roadboard_server.submissions.notifications import notify_of_entry
from roadboard_server.submissions.quota import take_back_extra
from roadboard_server.submissions.quota_models import ExtraSlot
from roadboard_server.submissions.removals import member_with_address, remove
from roadboard_server.submissions.team_changes import has_entries, part
from roadboard_server.teams.label_access import unmark_team
from roadboard_server.teams.models import Team
from roadboard_server.teams.queries import members_of, notify_team
from roadboard_server.text import free_text
from roadboard_server.times import utc_now


def approve_team(context: OrganizerContext, team: Team) -> None:
    if team.folded_name is None:
        raise Conflict("This team has been rejected, or all of its members have left.")
    if team.approved_at is None:
        team.approved_at = utc_now()
        context.record("approved a team", team=team)
        _tell(context, team, "Your team is approved", "The organizers have approved your team.")


def reject_team(context: OrganizerContext, team: Team, reason: str) -> None:
    """It is dissolved, so its members can start or join another, and its name is free."""
    if not team.awaits_approval or team.folded_name is None:
        raise Conflict("This team is not waiting for approval.")
    if has_entries(context.session, team):
        raise Conflict("This team has submissions from a time without approval. Disqualify it instead.")
    reason = free_text(reason, "reason", 1000)
    notice = f'The organizers rejected the team "{team.name}".' + f' Their reason: "{reason}"' * bool(reason)
    context.record("rejected a team", reason, team=team)
    _tell(context, team, "Your team is rejected", notice)
    for member in members_of(context.session, team.id):
        part(context.session, member, team, notice)
    team.folded_name = None


def grant_slot(context: OrganizerContext, team: Team, split: Split, reason: str) -> None:
    if split.settings.effective_quota is None:
        raise Conflict(f'The split "{split.name}" has no quota.')
    if split.is_settled:
        raise Conflict(
            f'The ranking of "{split.name}" is final. To take submissions, turn on open_benchmark.'
        )
    context.session.add(ExtraSlot(split_id=split.id, team_id=team.id))
    context.record("allowed an extra submission", free_text(reason, "reason", 1000), team=team, split=split)
    _tell(
        context,
        team,
        f"An extra submission on {split.name}",
        "The organizers have allowed your team one extra submission.",
    )


def revoke_slot(context: OrganizerContext, team: Team, split: Split, reason: str) -> None:
    if not take_back_extra(context.session, team, split):
        raise Conflict(f'This team has no unused extra submission on "{split.name}".')
    context.record("took back an extra submission", free_text(reason, "reason", 1000), team=team, split=split)
    _tell(
        context,
        team,
        f"An extra submission on {split.name} is taken back",
        "The organizers have taken back an extra submission that your team had not used.",
    )


def remove_member(context: OrganizerContext, team: Team, email: str) -> None:
    """Works on a locked roster too."""
    user = member_with_address(context.session, team, email).user
    remove(context.site.settings, context.session, context.actor, "The organizers", user, team)


def set_team_disqualified(context: OrganizerContext, team: Team, reason: str | None, note: str = "") -> None:
    """None reinstates it. `note` is for the public, if a final ranking changes."""
    amend(context, team, reason is not None, note)
    team.disqualified_for = _checked(reason)
    verdict = "reinstated" if reason is None else "disqualified"
    context.record(f"{verdict} a team", team.disqualified_for or "", team=team)
    _tell(
        context, team, f"Your team is {verdict}", team.disqualified_for or "Its submissions are listed again."
    )


def clear_mark(context: OrganizerContext, team: Team, reason: str) -> None:
    """Only for the host, who vouches that none of the team's former organizers took the labels."""
    assert not isinstance(context.actor, User)
    if team.saw_labels_at is None:
        raise Conflict("This team is not marked.")
    members = members_of(context.session, team.id)
    near = [challenge.id for challenge in sharing_hidden_labels(context.session, context.challenge)]
    is_theirs = FormerOrganizer.user_id.in_([member.id for member in members])
    context.session.execute(
        sa.delete(FormerOrganizer).where(FormerOrganizer.challenge_id.in_(near), is_theirs)
    )
    if able := [user.email for user in members if could_see_labels(context.session, user, context.challenge)]:
        raise Conflict(
            f"{', '.join(able)} can still see the hidden ground truth. Remove them as organizers first."
        )
    unmark_team(context.session, team)
    context.record("cleared a team's mark", _checked(reason) or "", team=team)
    _tell(context, team, "Your team is ranked again", reason)


def set_entry_disqualified(
    context: OrganizerContext, submission: Submission, reason: str | None, note: str = ""
) -> None:
    """None reinstates it. Its slot stays used."""
    if reason is None and not submission.disqualified_for:
        raise Conflict(
            "This submission is not disqualified by itself. A whole team is reinstated on the teams page."
        )
    amend(context, submission, reason is not None, note)
    submission.disqualified_for = _checked(reason)
    verdict = "reinstated" if reason is None else "disqualified"
    context.record(f"{verdict} a submission", submission.disqualified_for or "", submission=submission)
    notify_of_entry(
        context.site.settings, context.session, submission, f"is {verdict}", submission.disqualified_for or ""
    )


def set_verified(context: OrganizerContext, submission: Submission, is_verified: bool) -> None:
    if submission.outcome is not Outcome.SCORED:
        raise Conflict("Only a scored submission can be verified.")
    if submission.is_verified != is_verified:
        submission.is_verified = is_verified
        links = " ".join(filter(None, (submission.report_link, submission.code_link)))
        context.record(
            "verified a submission" if is_verified else "took back a verification",
            links,
            submission=submission,
        )
        news = "is verified" if is_verified else "is no longer verified"
        body = "Changing the link to its report or its code takes the mark away." * is_verified
        notify_of_entry(context.site.settings, context.session, submission, news, body)


def _checked(reason: str | None) -> str | None:
    if reason is not None and not reason.strip():
        raise Invalid("Give a reason. The team will read it.", field="reason")
    return reason and free_text(reason, "reason", 1000)


def _tell(context: OrganizerContext, team: Team, subject: str, body: str) -> None:
    notify_team(
        context.site.settings, context.session, team, subject, body, f"/teams/{context.challenge.slug}"
    )
