"""The submitted files that organizers take. Each download is in the audit log."""

from roadboard_server.challenges.models import Split
from roadboard_server.errors import Conflict
from roadboard_server.organizing.context import OrganizerContext
from roadboard_server.submissions.downloads import Download, StoredFile, archive_of, open_file
from roadboard_server.submissions.final_entries import final_evaluations
from roadboard_server.submissions.final_versions import final_lines
from roadboard_server.submissions.models import Submission


def submitted_file(context: OrganizerContext, submission: Submission) -> Download:
    download = open_file(context.site.blobs, StoredFile.of(submission))
    context.record("downloaded a submitted file", submission=submission)
    return download


def finalists_files(context: OrganizerContext, split: Split) -> Download:
    """Before the ranking is final, of those who would be in it."""
    if not (files := _finalists(context, split)):
        raise Conflict("No team has a final submission on this split.")
    entries = [context.submission(file.submission_id) for file in files]
    context.record("downloaded the finalists' files", split=split, submissions=entries)
    return archive_of(context.site.blobs, f"{context.challenge.slug}-{split.name}-finalists", files)


def _finalists(context: OrganizerContext, split: Split) -> list[StoredFile]:
    if not split.finalized_at:
        finals = [each.submission for each in final_evaluations(context.session, split)]
        return [StoredFile.of(each) for each in finals if not each.missing_links]
    lines = final_lines(context.session, split)
    return [StoredFile.of(line.submission, line.rank) for line in lines if not line.is_out]
