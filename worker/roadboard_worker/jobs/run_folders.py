"""Where a baseline's predictions outlast an attempt, so that the next one goes on from them.

They are in the spool, which the workers share if the file store is a folder.
"""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import timedelta
from pathlib import Path

from roadboard_server.jobs.leases import Claim
from roadboard_server.jobs.models import Job, JobState
from roadboard_server.site import Site
from roadboard_server.times import utc_now
from roadboard_worker.process.workdir import locked

_KEPT_AFTER_FAILING = timedelta(days=7)
"""An organizer may try the job again."""


@contextmanager
def run_folder(site: Site, claim: Claim) -> Iterator[Path]:
    """Each attempt has its own, since one that has lost its lease may still be writing."""
    attempts = _runs(site) / str(claim.job_id)
    attempts.mkdir(parents=True, exist_ok=True)
    own = attempts / str(claim.attempt)
    earlier = [path for path in _numbered(attempts) if int(path.name) < claim.attempt]
    if earlier:
        _take_over(max(earlier, key=_size), own)
    own.mkdir(exist_ok=True)
    for path in earlier:
        shutil.rmtree(path, ignore_errors=True)
    try:
        with locked(own):
            yield own
    finally:
        remove_ended_runs(site)


def remove_ended_runs(site: Site) -> None:
    for folder in _numbered(_runs(site)):
        with site.db.read() as session:
            job = session.get(Job, int(folder.name))
        if job is None or not _may_go_on(job):
            shutil.rmtree(folder, ignore_errors=True)


def _may_go_on(job: Job) -> bool:
    if job.state is JobState.FAILED and job.finished_at:
        return job.finished_at > utc_now() - _KEPT_AFTER_FAILING
    return job.state in (JobState.QUEUED, JobState.RUNNING)


def _take_over(earlier: Path, own: Path) -> None:
    try:
        with locked(earlier):
            earlier.rename(own)
    except BlockingIOError:
        # The journal's checksums tell how much of the copy is good.
        with suppress(OSError):
            shutil.copytree(earlier, own, dirs_exist_ok=True)


def _runs(site: Site) -> Path:
    return site.blobs.spool / "unfinished-runs"


def _numbered(folder: Path) -> list[Path]:
    return [path for path in folder.glob("*") if path.name.isdecimal()]


def _size(folder: Path) -> int:
    return sum(path.stat().st_size for path in folder.glob("*"))
