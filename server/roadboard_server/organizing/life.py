"""Publishes a challenge, archives it, and takes it back to a draft. Each is safe to repeat."""

import sqlalchemy as sa

from roadboard_server.challenges.models import ChallengeState
from roadboard_server.errors import Conflict
from roadboard_server.organizing.context import OrganizerContext
from roadboard_server.previews.consequences import Consequence, Kind
from roadboard_server.previews.setup_changes import tell
from roadboard_server.teams.models import Team
from roadboard_server.text import counted

MADE_A_DRAFT = "made the challenge a draft"


def publish(context: OrganizerContext) -> None:
    """A draft, or an archived challenge."""
    effect = "Everyone can see it" if context.challenge.is_draft else "It can change again"
    text = f"is published. {effect}, and teams can submit to its open splits."
    _move(context, ChallengeState.PUBLISHED, "published the challenge", text, is_plain=True)


def unpublish(context: OrganizerContext) -> None:
    own = sa.select(sa.func.count()).where(Team.challenge_id == context.challenge.id)
    text = "becomes a draft, which only its organizers see."
    if teams := context.session.scalars(own).one():
        text += (
            f" {counted(teams, 'team')} can neither submit nor see any result until it is published again, "
            "and its deadlines do not move."
        )
    _move(context, ChallengeState.DRAFT, MADE_A_DRAFT, text, is_plain=not teams)


def archive(context: OrganizerContext) -> None:
    challenge = context.challenge
    if challenge.is_draft:
        raise Conflict("Everyone can read an archived challenge, so a draft must be published first.")
    text = "is archived. Everyone can still read it, but no one can submit or change anything."
    if challenge.registration_digest:
        text += " Its registration code stops working."
    if frozen := [split.name for split in challenge.splits if split.frozen_at]:
        text += f" The freeze of {', '.join(frozen)} goes on."
    challenge.registration_digest = None
    _move(context, ChallengeState.ARCHIVED, "archived the challenge", text, is_plain=False)


def _move(context: OrganizerContext, state: ChallengeState, action: str, text: str, is_plain: bool) -> None:
    challenge = context.challenge
    if challenge.state is not state:
        challenge.state = state
        context.record(action)
        text = f'The challenge "{challenge.slug}" {text}'
        if not context.is_new:
            tell(context.session, Consequence(kind=Kind.SPLIT, text=text, is_plain=is_plain))
