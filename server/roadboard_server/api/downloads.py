from dataclasses import replace

from fastapi import APIRouter, Response
from fastapi.responses import StreamingResponse

from roadboard_server.errors import Forbidden
from roadboard_server.http.dependencies import CurrentSite, SignedIn
from roadboard_server.leaderboards.privacy import result_access
from roadboard_server.organizing.downloads import finalists_files, submitted_file
from roadboard_server.organizing.transactions import organizer_write
from roadboard_server.submissions.downloads import Download, StoredFile, open_file

router = APIRouter(tags=["Submissions"])


@router.get("/submissions/{submission_id}/file", response_class=Response)
def download_file(submission_id: str, user: SignedIn, site: CurrentSite) -> Response:
    """Returns the submitted file, to the team's present members and to the organizers.

    The answer is 410 if the site no longer keeps it. An organizer's download is in the audit log.
    """
    with site.db.read() as session:
        access = result_access(session, submission_id, user)
        slug, file = access.split.challenge.slug, StoredFile.of(access.evaluation.submission)
        if not access.evaluation.submission.has_file_for_team:
            file = replace(file, key=None)
    if access.listing:
        raise Forbidden("Only the submission's team and the organizers may download its file.")
    if not access.is_organizer:
        return _attachment(open_file(site.blobs, file))
    with organizer_write(site, user, slug) as context:
        return _attachment(submitted_file(context, context.submission(submission_id)))


@router.get("/challenges/{slug}/splits/{split}/finalists.tar", response_class=Response)
def download_finalists(slug: str, split: str, user: SignedIn, site: CurrentSite) -> Response:
    """Returns the file of each team's final submission in one tar, with their hashes in `files.csv`.

    Before the ranking is final, it has those that would be final now. The download is in the audit log.
    """
    with organizer_write(site, user, slug) as context:
        return _attachment(finalists_files(context, context.split(split)))


def _attachment(download: Download) -> Response:
    headers = {"Content-Disposition": f'attachment; filename="{download.name}"', "Cache-Control": "no-store"}
    if download.size is not None:
        headers["Content-Length"] = str(download.size)
    return StreamingResponse(download.blocks, media_type="application/octet-stream", headers=headers)
