from fastapi import APIRouter

from roadboard_server.http.dependencies import CurrentSite, RowId, SignedIn
from roadboard_server.organizing import jobs
from roadboard_server.organizing.context import organizer_read
from roadboard_server.organizing.transactions import organizer_write

router = APIRouter(prefix="/challenges/{slug}/jobs", tags=["Organizing: jobs"])


@router.get("")
def list_jobs(slug: str, user: SignedIn, site: CurrentSite) -> jobs.Work:
    """The living workers, and this challenge's failed, running, queued and stopped jobs."""
    with organizer_read(site, user, slug) as context:
        return jobs.work_of(context)


@router.post("/{job_id}/retry", status_code=204)
def retry_job(slug: str, job_id: RowId, user: SignedIn, site: CurrentSite) -> None:
    """A submission that failed on our side, or was stopped, keeps its time, and uses its slot again."""
    with organizer_write(site, user, slug) as context:
        jobs.retry(context, job_id)


@router.post("/{job_id}/cancel", status_code=204)
def cancel_job(slug: str, job_id: RowId, user: SignedIn, site: CurrentSite) -> None:
    """Stops a queued or running job. A submission that has no scores yet gets its slot back."""
    with organizer_write(site, user, slug) as context:
        jobs.cancel(context, job_id)
