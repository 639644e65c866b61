"""Puts right whatever a crash or a lost message left undone. Any number of sweepers may run."""

import logging
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from sqlalchemy.exc import OperationalError

from roadboard_server.accounts.mail import send_pending_emails
from roadboard_server.accounts.tokens import prune_tokens
from roadboard_server.challenges.queries import all_challenges
from roadboard_server.challenges.registration import prune_unconfirmed
from roadboard_server.challenges.truth_store import add_fingerprints
from roadboard_server.jobs import leases
from roadboard_server.operations.cleanup import expire_files
from roadboard_server.personal_data.addresses import prune_changes
from roadboard_server.personal_data.purging import purge_if_owed
from roadboard_server.rate_limits import prune_rate_events
from roadboard_server.site import Site
from roadboard_server.storage.base import STAGING_GRACE_SECONDS, StoreUnreachable
from roadboard_server.submissions.interval_updates import queue_interval_updates
from roadboard_server.submissions.rescoring import take_up_new_metrics
from roadboard_server.submissions.results import record_failure
from roadboard_server.submissions.traces import prune_traces
from roadboard_server.teams.label_access import mark_teams
from roadboard_server.uploads.resumable import sweep_uploads
from roadboard_server.uploads.storage_limit import prune_reservations

_MOST_WAITING_MESSAGES = 32

_log = logging.getLogger(__name__)


def sweep(site: Site) -> None:
    while _recover_a_job(site):
        pass
    take_up_new_metrics(site)
    queue_interval_updates(site)
    with site.db.read() as session:
        waiting = leases.waiting_by_queue(session)
    for queue, count in waiting.items():
        site.broker.top_up(queue, min(count, _MOST_WAITING_MESSAGES))
    site.broker.prune()


def _recover_a_job(site: Site) -> bool:
    """One to a transaction: holding several submissions without their challenge's lock could deadlock."""
    with site.db.write() as session:
        if job := leases.expired_job(session):
            record_failure(site, session, job, f"The lease of worker {job.worker} ran out.", wait_seconds=0)
        return job is not None


def housekeeping(site: Site) -> None:
    """Apart from `sweep`, which must not wait for a large file or a mail server."""
    with site.db.write() as session:
        for prune in (prune_rate_events, prune_tokens, prune_unconfirmed, prune_reservations):
            prune(session)
        prune_changes(session)
        prune_traces(session)
    purge_if_owed(site.db)
    site.blobs.remove_stale_staging(site.settings.upload_stall_seconds + STAGING_GRACE_SECONDS)
    send_pending_emails(site.settings, site.db)
    expire_files(site)
    sweep_uploads(site)
    if add_fingerprints(site.db, site.blobs):
        with site.db.write(is_slow=True) as session:
            for challenge in all_challenges(session)[::-1]:
                mark_teams(site.settings, session, challenge)


@contextmanager
def run_periodically(
    site: Site, task: Callable[[Site], None], seconds: float | None = None
) -> Iterator[None]:
    """Does the chore in the background while the block runs."""
    stop, name = threading.Event(), task.__name__

    def keep_at_it() -> None:
        while not stop.is_set():
            try:
                task(site)
            except (OperationalError, StoreUnreachable) as error:
                _log.warning("A round of %s met an outage: %s", name, getattr(error, "orig", error))
            except Exception:
                _log.exception("A round of %s failed; the next one will try again", name)
            stop.wait(seconds or site.settings.sweep_seconds)

    thread = threading.Thread(target=keep_at_it, name=name, daemon=True)
    thread.start()
    try:
        yield
    finally:
        stop.set()
        thread.join(timeout=5)
