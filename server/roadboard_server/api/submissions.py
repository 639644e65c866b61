from collections.abc import Iterator
from contextlib import contextmanager

from fastapi import APIRouter, Response
from pydantic import BaseModel
from sqlalchemy.orm import Session

from roadboard.report.page_pictures import media_type
from roadboard_server.accounts.models import User
from roadboard_server.challenges.config import given_values
from roadboard_server.challenges.queries import get_split
from roadboard_server.errors import NotFound
from roadboard_server.http.dependencies import CurrentSite, SignedIn, Viewer
from roadboard_server.http.previews import WithPreview
from roadboard_server.leaderboards.privacy import result_access
from roadboard_server.leaderboards.submission_detail import (
    SubmissionDetail,
    SubmissionSummary,
    own_history,
    own_submission,
    report_of,
)
from roadboard_server.site import Site
from roadboard_server.submissions import actions
from roadboard_server.submissions.details import EntryDetails
from roadboard_server.submissions.galleries import read_picture
from roadboard_server.submissions.models import Submission
from roadboard_server.uploads.duplicates import entry_id

router = APIRouter(tags=["Submissions"], route_class=WithPreview)

_SPLIT = "/challenges/{slug}/splits/{split}"
_SUBMISSION = "/submissions/{submission_id}"


class History(BaseModel):
    submissions: list[SubmissionSummary]


@router.get(f"{_SPLIT}/submissions")
def list_own_submissions(slug: str, split: str, user: SignedIn, site: CurrentSite) -> History:
    """Lists your team's latest 200 submissions to this split, newest first."""
    with site.db.read() as session:
        return History(submissions=own_history(session, get_split(session, slug, split), user))


@router.get(_SUBMISSION)
def show_submission(submission_id: str, viewer: Viewer, site: CurrentSite) -> SubmissionDetail:
    """Returns a submission with its state, and its scores or its error.

    `state` goes from `queued` to `running`, and ends as `scored`, `failed` or `cancelled`. Until then,
    `queue` has its place in the queue, and `progress` goes from 0 to 1. A scored submission has `metrics`,
    and may have `warnings`. A failed one has the reason in `error`.

    `replaced_by` is the submission that has its place on the leaderboard. One that is in a final ranking has
    its `final_rank` and `award`.

    If the split has a private part, `metrics` are of the public part. `private_part` has the other scores,
    for organizers, and for everyone if this is a baseline or a final submission and the ranking is final.

    On a hidden split, only organizers get `sequences`, `details` and `pictures`, and others get `classes`
    only if the split has `show_classes`. The answer is 404 for anyone who may not see the submission.
    """
    with site.db.read() as session:
        return report_of(session, entry_id(session, submission_id, viewer), viewer)


@router.get(f"{_SUBMISSION}/pictures/{{name}}", response_class=Response)
def show_picture(submission_id: str, name: str, viewer: Viewer, site: CurrentSite) -> Response:
    """Returns one of the pictures that are named in the submission's `pictures`: a PNG or WebP file.

    Where the split has camera images, it shows them to organizers, and to others only with `show_images`.
    """
    with site.db.read() as session:
        access = result_access(session, submission_id, viewer)
        image = None
        if access.has_labels:
            image = read_picture(site.blobs, session, access.evaluation, name, access.images_hash)
    if image is None:
        raise NotFound("There is no such picture, or you may not see it.")
    return Response(image, media_type=media_type(name))


@router.get(f"{_SUBMISSION}/metrics.binproto", response_class=Response)
def download_metrics(submission_id: str, viewer: Viewer, site: CurrentSite) -> Response:
    """Returns a panoptic submission's scores as Waymo's `CameraSegmentationMetrics` message."""
    with site.db.read() as session:
        report = report_of(session, submission_id, viewer)
        track = get_split(session, report.challenge, report.split).track
    if not (report.metrics and track.metrics_message):
        raise NotFound("This submission has no such file.")
    claims = (report.about.frame_dt, report.about.runtime_ms) if report.about else (None, None)
    headers = {"Content-Disposition": f'attachment; filename="{report.id}-metrics.binproto"'}
    return Response(track.encode_metrics(report.metrics, *claims), 200, headers, "application/x-protobuf")


@router.patch(_SUBMISSION)
def edit_submission(
    submission_id: str, body: EntryDetails, user: SignedIn, site: CurrentSite
) -> SubmissionDetail:
    """Changes a submission's details.

    Setting `description` or `link` to null brings back the one in the submitted file.
    """
    with _own(site, submission_id, user) as (session, submission):
        actions.edit(session, user, submission, given_values(body, EntryDetails))
    return show_submission(submission_id, user, site)


@router.post(f"{_SUBMISSION}/cancel")
def cancel_submission(submission_id: str, user: SignedIn, site: CurrentSite) -> SubmissionDetail:
    """Cancels a submission that is waiting to be scored, so that it does not count against the quota.

    The answer is 409 once it has a result, or while it is being scored against hidden ground truth.
    """
    with _own(site, submission_id, user) as (session, submission):
        actions.cancel(site, session, user, submission)
    return show_submission(submission_id, user, site)


@router.post(f"{_SUBMISSION}/withdraw")
def withdraw_submission(submission_id: str, user: SignedIn, site: CurrentSite) -> SubmissionDetail:
    """Takes a scored submission off the leaderboard. It still counts against the quota."""
    with _own(site, submission_id, user) as (session, submission):
        actions.withdraw(session, user, submission)
    return show_submission(submission_id, user, site)


@router.put(f"{_SUBMISSION}/final")
def choose_final_entry(submission_id: str, user: SignedIn, site: CurrentSite) -> SubmissionDetail:
    """Chooses this as your team's final submission on its split.

    You can choose only before the split closes. The choice takes effect once the submission has scores.
    """
    with _own(site, submission_id, user) as (session, submission):
        actions.choose_as_final(session, user, submission, True)
    return show_submission(submission_id, user, site)


@router.delete(f"{_SUBMISSION}/final")
def take_back_final_choice(submission_id: str, user: SignedIn, site: CurrentSite) -> SubmissionDetail:
    """Takes back that choice, so that your team's latest submission is the final one again.

    If this submission was still waiting for its scores, your earlier choice holds.
    """
    with _own(site, submission_id, user) as (session, submission):
        actions.choose_as_final(session, user, submission, False)
    return show_submission(submission_id, user, site)


@contextmanager
def _own(site: Site, submission_id: str, user: User) -> Iterator[tuple[Session, Submission]]:
    with site.db.write() as session:
        actions.lock_challenge_of(session, submission_id)
        yield session, own_submission(session, submission_id, user)
