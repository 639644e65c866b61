"""Compares a challenge before and after the real action, which is rolled back unless it may go ahead.

Mail and audit lines are rows, and broker messages and deletions wait for the commit. So none outlives that.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import partial

from sqlalchemy.orm import Session

from roadboard_server.accounts.models import User
from roadboard_server.challenges.models import Challenge
from roadboard_server.challenges.queries import find_challenge
from roadboard_server.database import after_commit, changed
from roadboard_server.errors import Conflict
from roadboard_server.previews.board_changes import board_changes, coming_replacement
from roadboard_server.previews.consequences import ANYTHING, ActionPreview, Consequence, Kind
from roadboard_server.previews.final_changes import final_changes, final_ranking_changes
from roadboard_server.previews.setup_changes import challenge_changes, split_changes, told
from roadboard_server.previews.states import ChallengeState, state_after, state_before
from roadboard_server.previews.team_changes import mail, team_changes
from roadboard_server.previews.truth_changes import truth_changes
from roadboard_server.site import Site
from roadboard_server.submissions.models import Submission
from roadboard_server.teams.models import Team


class NotDone(Conflict):
    """It was a dry run, or these consequences were not confirmed."""

    def __init__(self, preview: ActionPreview) -> None:
        advice = f"Nothing was changed. To go ahead, send it again with confirm={preview.digest}."
        super().__init__(" ".join([*preview.sentences, advice]))
        self.preview = preview


@dataclass
class Trial:
    """The Watcher of one action, which is the first writing transaction that it sees."""

    user: User | None
    """None is the host."""
    is_dry_run: bool = False
    confirmed: str | None = None
    """The digest that the preview must have. Without one, only a loss is refused."""
    on_done: Callable[[ActionPreview], None] = lambda preview: None
    preview: ActionPreview | None = None
    _states: dict[str, ChallengeState | None] = field(default_factory=dict)

    def before(self, session: Session, slug: str) -> None:
        if self.preview is None and slug.lower() not in map(str.lower, self._states):
            challenge = find_challenge(session, slug)
            self._states[slug] = state_before(session, challenge, self.user) if challenge else None

    def after(self, site: Site, session: Session) -> None:
        if self.preview is not None:
            return
        session.flush()
        consequences = told(session)
        for slug, before in self._states.items():
            if challenge := find_challenge(session, slug):
                consequences += _compare(site, session, challenge, before)
        self.preview = preview = ActionPreview.of(consequences)
        if self.confirmed is None:
            may_go_ahead = not any(each.is_loss for each in consequences)
        else:
            may_go_ahead = self.confirmed in (ANYTHING, preview.digest)
        if self.is_dry_run or not may_go_ahead:
            raise NotDone(preview)
        after_commit(session, partial(self.on_done, preview))


def _compare(
    site: Site, session: Session, challenge: Challenge, before: ChallengeState | None
) -> Iterator[Consequence]:
    if before is None:
        yield Consequence(
            kind=Kind.SPLIT, text=f'The challenge "{challenge.slug}" is created.', is_plain=True
        )
        return
    after, audience = state_after(session, challenge, before), before.audience
    own = {each.id: each for each in changed(session, Submission) if audience.sees_team(each.team_id)}
    chosen = {each.id for each in changed(session, Submission, "is_chosen") if each.is_chosen}
    relabelled = changed(session, Submission, "method", "visibility")
    renamed = {team.id for team in changed(session, Team, "name")}
    if audience.is_organizer:
        yield from challenge_changes(before, after)
    yield from team_changes(before, after)
    for split in challenge.splits:
        old, new = before.splits.get(split.id), after.splits[split.id]
        if old is None:
            text = f"The split {split.name} is added."
            yield Consequence(kind=Kind.SPLIT, text=text, split=split.name, is_plain=True)
            continue
        if audience.is_organizer:
            yield from split_changes(session, split, old, new)
            yield from truth_changes(site, session, split, old, new)
            yield from final_ranking_changes(session, split, old, new)
        parts = new.lineup.parts if new.lineup and renamed else {}
        of_renamed = (id_ for id_, part in parts.items() if part.team_id in renamed)
        yield from board_changes(old, new, audience, {*own, *of_renamed})
        for submission in relabelled:
            if submission.split_id == split.id:
                yield from coming_replacement(submission, new)
        yield from final_changes(old, new, audience, after.teams, chosen)
    relinked = changed(session, Submission, "report_link", "code_link")
    for each in changed(session, Submission, "is_verified"):
        if each in relinked and not each.is_verified:
            text = 'This submission loses the mark "verified", since a link that was checked changes.'
            yield Consequence(kind=Kind.UNVERIFIED, text=text, split=each.split.name, submissions=[each.id])
    yield from mail(session, before)
