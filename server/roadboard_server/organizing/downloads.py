"""The submitted files that organizers take. Each download is in the audit log."""

import sqlalchemy as sa

from roadboard_server.challenges.models import Split
from roadboard_server.errors import Conflict
from roadboard_server.organizing.context import OrganizerContext
from roadboard_server.submissions.downloads import Download, StoredFile, archive_of, open_file
from roadboard_server.submissions.final_entries import final_evaluations
from roadboard_server.submissions.models import FinalEntry, Submission


def submitted_file(context: OrganizerContext, submission: Submission) -> Download:
    download = open_file(context.site.blobs, StoredFile.of(submission))
    context.record("downloaded a submitted file", submission.id)
    return download


def finalists_files(context: OrganizerContext, split: Split) -> Download:
    """Before the ranking is final, of those who would be in it."""
    if not (files := _finalists(context, split)):
        raise Conflict("No team has a final submission on this split.")
    ids = ", ".join(file.submission_id for file in files)
    context.record("downloaded the finalists' files", f"{split.name}: {ids}")
    return archive_of(context.site.blobs, f"{context.challenge.slug}-{split.name}-finalists", files)


def _finalists(context: OrganizerContext, split: Split) -> list[StoredFile]:
    if not split.finalized_at:
        return [StoredFile.of(each.submission) for each in final_evaluations(context.session, split)]
    lines = sa.select(FinalEntry).where(FinalEntry.split_id == split.id)
    in_order = lines.order_by(FinalEntry.rank.nulls_last(), FinalEntry.submission_id)
    return [StoredFile.of(line.submission, line.rank) for line in context.session.scalars(in_order)]
