"""The end of a challenge: the freeze, the final ranking, awards and contacts."""

from collections.abc import Sequence
from datetime import datetime

import sqlalchemy as sa

from roadboard.tables.spreadsheet import csv_text
from roadboard_server.challenges.models import Split
from roadboard_server.challenges.schedule import hold_frozen_view, is_frozen
from roadboard_server.database import database_time
from roadboard_server.errors import Conflict, NotFound
from roadboard_server.organizing.context import OrganizerContext
from roadboard_server.organizing.final_previews import award_label, preview_final
from roadboard_server.submissions.final_dropouts import dropouts
from roadboard_server.submissions.final_models import FinalEntry
from roadboard_server.submissions.final_rankings import FinalPlace, final_ranking, ranking_with_disqualified
from roadboard_server.submissions.final_versions import (
    award_of,
    final_lines,
    line_in_ranking,
    store_version,
    version_with,
)
from roadboard_server.submissions.models import Listing, Submission
from roadboard_server.submissions.notifications import notify_of_dropout, notify_of_final_rank
from roadboard_server.submissions.private_scores import drop_private_scoring
from roadboard_server.teams.queries import members_of
from roadboard_server.text import counted
from roadboard_server.times import readable_time, utc_now


def freeze(context: OrganizerContext, split: Split, at: datetime | None) -> datetime:
    """A time that has passed means now, since going back would show entries that were hidden since."""
    now = database_time(context.session)
    if split.finalized_at or is_frozen(split, now):
        raise Conflict(f"This leaderboard is already {'final' if split.finalized_at else 'frozen'}.")
    if at and at > now:
        split.frozen_at = at
    else:  # The clock may have stepped back since the board last changed.
        changes = sa.select(sa.func.max(Listing.since), sa.func.max(Listing.until))
        last = context.session.execute(changes.where(Listing.split_id == split.id)).one()
        split.frozen_at = max([now, *filter(None, last)])
        hold_frozen_view(split, split.frozen_at)
    context.record("froze a leaderboard", f"from {readable_time(split.frozen_at)}", split=split)
    return split.frozen_at


def reveal(context: OrganizerContext, split: Split) -> None:
    """Also calls off a freeze that lies ahead."""
    if split.frozen_at:
        split.frozen_at = split.frozen_view = None
        context.record("revealed a leaderboard", split=split)


def finalize(
    context: OrganizerContext,
    split: Split,
    awards: Sequence[str],
    despite_failures: bool,
    digest: str | None = None,
) -> None:
    """`awards` are those of ranks 1, 2 and so on, and `digest` is a preview's. It reveals a frozen board."""
    session, settings, preview = context.session, context.site.settings, preview_final(context, split, awards)
    refusals = [*preview.blockers]
    if digest not in (None, preview.digest):
        refusals.insert(0, "The ranking has changed since that preview, so nothing was finalized.")
    if preview.failures and not despite_failures:
        refusals.append(
            f"Submissions that failed on our side or were stopped: {preview.failures}. "
            "Retry their jobs, or finalize despite failures."
        )
    if refusals:
        raise Conflict(" ".join(refusals))
    split.final_awards = labels = [*map(award_label, awards)]
    lines = [_line(context, place) for place in ranking_with_disqualified(session, split)]
    version = version_with([line for line in lines if not line.is_out], labels)
    store_version(lines, version)
    for dropout in dropouts(session, split):
        notify_of_dropout(settings, session, split, dropout)
    for place in final_ranking(session, split):
        notify_of_final_rank(settings, session, place, len(version), award_of(place.rank, labels))
    session.add_all(lines)
    reveal(context, split)
    split.finalized_at = utc_now()
    split.board_version += 1
    context.record("finalized a ranking", counted(len(version), "submission"), split=split)


def _line(context: OrganizerContext, place: FinalPlace) -> FinalEntry:
    submission = place.evaluation.submission
    assert submission.team_id is not None
    if place.lacks_private_scores:  # A retry must not give scores to a line that has no rank.
        drop_private_scoring(context.session, place.evaluation)
    return FinalEntry(
        submission_id=submission.id,
        split_id=submission.split_id,
        evaluation_id=place.evaluation.id,
        place=place.rank,
        public_place=place.public_rank,
        is_out=bool(submission.disqualification),
        contacts=[member.email for member in members_of(context.session, submission.team_id)],
    )


def set_award(context: OrganizerContext, submission: Submission, text: str) -> None:
    line, label = line_in_ranking(context.session, submission.id), award_label(text)
    if line is None:
        raise NotFound("This submission is in no final ranking.")
    if label != (line.award or ""):
        line.award = label or None
        line.own_award = (
            None if line.award == award_of(line.rank, submission.split.final_awards or []) else label
        )
        submission.split.board_version += 1
        context.record("set an award", line.award or "none", submission=submission)


def contacts_csv(context: OrganizerContext, split: Split) -> str:
    """A row for each member of each finalist, as the team stood at finalizing. It needs `organizer_write`."""
    if not split.finalized_at:
        raise Conflict("This ranking is not final yet.")
    rows = [
        [
            line.rank,
            line.award,
            entry.team and entry.team.name,
            entry.method,
            entry.visibility,
            entry.id,
            email,
        ]
        for line in final_lines(context.session, split)
        if not line.is_out
        for entry in [line.submission]
        for email in line.contacts or [""]
    ]
    context.record("exported contacts", split=split)
    return csv_text(["rank", "award", "team", "method", "visibility", "submission_id", "email"], rows)
