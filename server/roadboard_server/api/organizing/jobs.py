from fastapi import APIRouter

from roadboard_server.http.dependencies import CurrentSite, RowId, SignedIn
from roadboard_server.http.previews import WithPreview
from roadboard_server.organizing import jobs
from roadboard_server.organizing.context import organizer_read
from roadboard_server.organizing.transactions import organizer_write

router = APIRouter(prefix="/challenges/{slug}/jobs", tags=["Organizing: jobs"], route_class=WithPreview)


@router.get("")
def list_jobs(slug: str, user: SignedIn, site: CurrentSite) -> jobs.Work:
    """Lists the running workers, and this challenge's failed, running, queued and cancelled jobs."""
    with organizer_read(site, user, slug) as context:
        return jobs.work_of(context)


@router.post("/{job_id}/retry", status_code=204)
def retry_job(slug: str, job_id: RowId, user: SignedIn, site: CurrentSite) -> None:
    """Retries a job that failed through a fault of the site, or a submission's job that was cancelled.

    The submission keeps its original time, and counts against the quota again.
    """
    with organizer_write(site, user, slug) as context:
        jobs.retry(context, job_id)


@router.post("/{job_id}/cancel", status_code=204)
def cancel_job(slug: str, job_id: RowId, user: SignedIn, site: CurrentSite) -> None:
    """Cancels a queued or running job.

    If its submission has no scores yet, that no longer counts against the quota.
    """
    with organizer_write(site, user, slug) as context:
        jobs.cancel(context, job_id)
