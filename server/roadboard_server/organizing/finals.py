"""The end of a challenge: the freeze, the final ranking, awards and contacts."""

from collections.abc import Sequence
from datetime import datetime

import sqlalchemy as sa

from roadboard.tables.spreadsheet import csv_text
from roadboard_server.challenges.missing_tracks import require_installed
from roadboard_server.challenges.models import Split
from roadboard_server.challenges.schedule import Phase, hold_frozen_view, is_frozen, phase_of
from roadboard_server.database import database_time
from roadboard_server.errors import Conflict, NotFound
from roadboard_server.jobs.models import PRIVATE_QUEUE, JobState
from roadboard_server.jobs.presence import has_worker
from roadboard_server.organizing.challenges import has_submissions
from roadboard_server.organizing.context import OrganizerContext
from roadboard_server.submissions.final_rankings import FinalPlace, final_ranking
from roadboard_server.submissions.models import FinalEntry, Listing, Submission, Upload
from roadboard_server.submissions.notifications import notify_of_final_rank
from roadboard_server.submissions.private_scores import drop_private_scoring, submissions_with_private_job
from roadboard_server.teams.queries import members_of
from roadboard_server.text import public_name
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
    context.record("froze a leaderboard", f"{split.name} at {readable_time(split.frozen_at)}")
    return split.frozen_at


def reveal(context: OrganizerContext, split: Split) -> None:
    """Also calls off a freeze that lies ahead."""
    if split.frozen_at:
        split.frozen_at = split.frozen_view = None
        context.record("revealed a leaderboard", split.name)


def finalize_blocker(context: OrganizerContext, split: Split) -> str | None:
    now, grace_end = utc_now(), split.settings.grace_ends_at
    if (phase := phase_of(split, now)) is not Phase.CLOSED:
        return "This ranking is already final." if phase is Phase.FINAL else "The split has not closed yet."
    if grace_end and now <= grace_end and not split.settings.closed:
        return f"The grace period runs until {readable_time(grace_end)}."
    is_arriving = sa.exists().where(
        Upload.split_id == split.id, Upload.completed_at.is_not(None), ~Upload.is_finalized
    )
    if has_submissions(context, split, Submission.outcome.is_(None)) or context.session.scalar(
        sa.select(is_arriving)
    ):
        return "Some submissions are still waiting to be scored."
    if split.next_truth:
        return "The split is being rescored."
    if context.session.scalar(
        submissions_with_private_job(split, JobState.QUEUED, JobState.RUNNING).limit(1)
    ):
        hint = f' No worker takes the queue "{PRIVATE_QUEUE}".' * (
            not has_worker(context.session, PRIVATE_QUEUE)
        )
        return f"The private part of some submissions is still waiting to be scored.{hint}"
    return None


def count_our_failures(context: OrganizerContext, split: Split) -> int:
    ours = (
        Submission.split_id == split.id,
        Submission.interruption.is_not(None),
        Submission.blob_key.is_not(None),
    )
    count = sa.select(sa.func.count()).where(*ours, Submission.team_id.is_not(None))
    places = final_ranking(context.session, split) if split.has_private_part else []
    return context.session.scalars(count).one() + sum(map(_lacks_private_scores, places))


def _lacks_private_scores(place: FinalPlace) -> bool:
    return place.private is not None and place.private.metrics is None


def finalize(context: OrganizerContext, split: Split, awards: Sequence[str], despite_failures: bool) -> None:
    """`awards` are the labels of ranks 1, 2 and so on. It reveals a frozen board."""
    require_installed(split.track)
    if blocker := finalize_blocker(context, split):
        raise Conflict(blocker)
    if (failed := count_our_failures(context, split)) and not despite_failures:
        raise Conflict(
            f"Submissions that failed on our side or were stopped: {failed}. "
            "Retry their jobs, or finalize despite failures."
        )
    labels: dict[int | None, str | None] = dict(enumerate(map(_label, awards), start=1))
    finals = final_ranking(context.session, split)
    for place in finals:
        submission, award = place.evaluation.submission, labels.get(place.rank)
        assert submission.team_id is not None
        context.session.add(
            FinalEntry(
                submission=submission,
                split_id=split.id,
                rank=place.rank,
                public_rank=place.public_rank,
                award=award,
                contacts=[member.email for member in members_of(context.session, submission.team_id)],
            )
        )
        if _lacks_private_scores(place):  # A retry must not give scores to a line that has no rank.
            drop_private_scoring(context.session, place.evaluation)
        notify_of_final_rank(context.site.settings, context.session, place, len(finals), award)
    reveal(context, split)
    split.finalized_at = utc_now()
    split.board_version += 1
    context.record("finalized a ranking", f"{split.name}: {len(finals)} submissions")


def set_award(context: OrganizerContext, submission: Submission, label: str) -> None:
    line = context.session.get(FinalEntry, submission.id)
    if line is None:
        raise NotFound("This submission is in no final ranking.")
    line.award = _label(label)
    submission.split.board_version += 1
    context.record("set an award", f"{submission.id}: {line.award or 'none'}")


def contacts_csv(context: OrganizerContext, split: Split) -> str:
    """A row for each member of each finalist, as the team stood at finalizing. It needs `organizer_write`."""
    if not split.finalized_at:
        raise Conflict("This ranking is not final yet.")
    lines = sa.select(FinalEntry).where(FinalEntry.split_id == split.id)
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
        for line in context.session.scalars(
            lines.order_by(FinalEntry.rank.nulls_last(), FinalEntry.submission_id)
        )
        for entry in [line.submission]
        for email in line.contacts
    ]
    context.record("exported contacts", split.name)
    return csv_text(["rank", "award", "team", "method", "visibility", "submission_id", "email"], rows)


def _label(text: str) -> str | None:
    return public_name(text, "award") if text.strip() else None
