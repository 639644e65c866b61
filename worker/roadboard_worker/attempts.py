"""One attempt at a job of any kind."""

import logging
import threading
import time
import traceback
from contextlib import ExitStack, closing, suppress

from sqlalchemy.exc import OperationalError, SQLAlchemyError

from roadboard.util.disk import is_disk_full
from roadboard_server.jobs import leases
from roadboard_server.jobs.leases import Claim
from roadboard_server.jobs.models import JobKind
from roadboard_server.site import Site
from roadboard_server.storage.base import StoreUnreachable
from roadboard_server.submissions import results
from roadboard_server.submissions.job_specs import JOB_SPECS
from roadboard_server.submissions.private_scores import must_give_way
from roadboard_worker.jobs.draw import draw
from roadboard_worker.jobs.intervals import update_intervals
from roadboard_worker.jobs.predict import predict
from roadboard_worker.jobs.score import OtherRelease, score
from roadboard_worker.process.launching import ForkServer
from roadboard_worker.process.messages import Request
from roadboard_worker.process.runner import (
    Answer,
    Child,
    ChildAbandoned,
    ChildFailed,
    ChildLacksTrack,
    ChildMetFullDisk,
    ChildTimedOut,
)
from roadboard_worker.process.workdir import job_folder

_BEAT_SECONDS = 0.5
_TRANSFER_SECONDS = 3600
_WORK = {
    JobKind.SCORE: score,
    JobKind.SCORE_PRIVATE: score,
    JobKind.DRAW: draw,
    JobKind.INTERVALS: update_intervals,
    JobKind.PREDICT: predict,
}
_OUTAGES = (OperationalError, StoreUnreachable, OtherRelease, ChildLacksTrack)

_log = logging.getLogger(__name__)


class _Heartbeat(threading.Thread):
    """Keeps the lease while files are fetched and stored too. A job that hangs loses it at the time limit."""

    def __init__(self, site: Site, claim: Claim) -> None:
        super().__init__(name="heartbeat", daemon=True)
        self.progress = 0.0
        self.has_ended = threading.Event()
        self.seconds = min(_BEAT_SECONDS, site.settings.lease_seconds / 4)
        self._site, self._claim = site, claim

    def run(self) -> None:
        settings = self._site.settings
        give_up_at = time.monotonic() + JOB_SPECS[self._claim.kind].limits(settings)[0] + _TRANSFER_SECONDS
        while not self.has_ended.wait(self.seconds):
            try:
                with self._site.db.write() as session:
                    is_held = leases.renew(session, self._claim, self.progress, settings.lease_seconds)
                    is_held = is_held and not must_give_way(session, self._claim)
            except SQLAlchemyError as error:
                _log.warning(
                    "A heartbeat was missed: %s",
                    getattr(error, "orig", error),
                    extra={"job_id": self._claim.job_id},
                )
                continue
            if not is_held or time.monotonic() > give_up_at:
                self.has_ended.set()


def attempt(site: Site, claim: Claim, stopping: threading.Event, forks: ForkServer | None = None) -> None:
    """If even the outcome cannot be written, the lease runs out and the sweeper takes over."""
    settings, heartbeat = site.settings, _Heartbeat(site, claim)
    children: dict[str, Child] = {}

    def may_go_on(progress: float) -> bool:
        heartbeat.progress = progress
        return not (stopping.is_set() or heartbeat.has_ended.is_set())

    def in_child(request: Request, *kinds: type[Answer]) -> Answer:
        if request.module not in children:
            child = Child(request.module, folder, *JOB_SPECS[claim.kind].limits(settings), forks)
            children[request.module] = running.enter_context(closing(child))
        return children[request.module].ask(request, kinds, heartbeat.seconds, may_go_on)

    heartbeat.start()
    try:
        with job_folder() as folder, ExitStack() as running:
            _WORK[claim.kind](site, claim, folder, in_child)
    except Exception as error:
        # A service manager stops the child along with the worker, and that is no failure.
        if isinstance(error, ChildAbandoned) or stopping.is_set():
            with site.db.write() as session:
                leases.release(session, claim)
        else:
            _record_error(site, claim, error)
    finally:
        heartbeat.has_ended.set()


def _record_error(site: Site, claim: Claim, error: Exception) -> None:
    reason = str(error) if isinstance(error, ChildFailed) else "".join(traceback.format_exception(error))
    is_full = isinstance(error, ChildMetFullDisk) or is_disk_full(error)
    is_outage = (
        isinstance(error, _OUTAGES)
        or (is_full and JOB_SPECS[claim.kind].waits_for_disk)
        or not _has_store(site)
    )
    with site.db.write() as session:
        if (job := leases.held_job(session, claim)) is None:
            return
        if isinstance(error, ChildTimedOut):
            results.record_time_out(site, session, job, reason)
        else:
            record = results.record_outage if is_outage else results.record_failure
            record(site, session, job, reason, site.settings.retry_seconds)


def _has_store(site: Site) -> bool:
    """A folder that has lost its mount fails like any missing file."""
    with suppress(StoreUnreachable, OSError):
        site.require_store()
        return True
    return False
