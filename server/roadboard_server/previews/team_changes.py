"""How the teams differ after an action, and which of them are mailed."""

from collections.abc import Iterator

from sqlalchemy.orm import Session

from roadboard_server.accounts.models import OutboxEmail
from roadboard_server.database import changed
from roadboard_server.previews.consequences import Consequence, Kind
from roadboard_server.previews.states import ChallengeState, TeamState
from roadboard_server.text import counted

_NO_TEAM = TeamState("", False, False, {})
_LOSES_A_MEMBER = (
    "loses a member, who is told who removed them, and can come back only by a new invitation. "
    "It keeps all submissions, and they go on counting against its quota."
)


def team_changes(before: ChallengeState, after: ChallengeState) -> Iterator[Consequence]:
    audience = after.audience
    for id_, new in after.teams.items():
        old = before.teams.get(id_, _NO_TEAM)
        if old != new and (audience.sees_team(id_) or audience.user_id in new.members):
            for text, is_plain in _sentences(old, new):
                yield Consequence(kind=Kind.TEAM, text=f'The team "{new.name}" {text}', is_plain=is_plain)
            if audience.user_id in new.members and old.members.keys() - new.members.keys():
                text = f'The team "{new.name}" {_LOSES_A_MEMBER}'
                yield Consequence(kind=Kind.TEAM, text=text)


def _sentences(old: TeamState, new: TeamState) -> Iterator[tuple[str, bool]]:
    if new.is_marked and not old.is_marked:
        yield "is not ranked on hidden splits, since a member can see their ground truth.", False
    if old.is_marked and not new.is_marked:
        yield "is ranked again.", True
    if old.is_disqualified != new.is_disqualified:
        yield "cannot submit any more." if new.is_disqualified else "can submit again.", True
    if old.members and not new.members:
        yield "has no member left, so no one can join it, or edit or withdraw its submissions.", False
    if any(allows and not old.members.get(user_id) for user_id, allows in new.members.items()):
        waiting = sum(not allows for allows in new.members.values())
        who = f"Still to agree: {counted(waiting, 'member')}." if waiting else "No one else has to agree."
        yield f"loses its rank once an organizer joins it, or a member becomes one. {who}", False


def mail(session: Session, before: ChallengeState) -> Iterator[Consequence]:
    recipients = {each.user_id for each in changed(session, OutboxEmail)}
    seen = (team for id_, team in before.teams.items() if before.audience.sees_team(id_))
    if count := sum(not recipients.isdisjoint(team.members) for team in seen):
        yield Consequence(kind=Kind.MAIL, text=f"Mail goes to {counted(count, 'team')}.", is_plain=True)
