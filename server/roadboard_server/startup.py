"""Opens a site from its settings, and creates or migrates what it needs."""

import fcntl
from functools import partial

import sqlalchemy as sa

from roadboard.errors import RoadboardError
from roadboard_server.broker import Broker
from roadboard_server.challenges.models import TruthVersion
from roadboard_server.challenges.read_only import refuse_changes_to_archived
from roadboard_server.challenges.watching import tell_of_end
from roadboard_server.database import Database
from roadboard_server.jobs.queues import wake_workers
from roadboard_server.migrations.upgrade import upgrade
from roadboard_server.secret_key import secret_key
from roadboard_server.settings import Settings
from roadboard_server.site import Site
from roadboard_server.storage.base import StoreUnreachable
from roadboard_server.storage.factory import claim_store, open_store
from roadboard_server.submissions.listings import publish_changes
from roadboard_server.submissions.traces import hide_traced_addresses, inherit_traces

DATABASE_FILE = "roadboard.sqlite3"


def open_site(settings: Settings) -> Site:
    """Creates or migrates whatever is needed."""
    folder = settings.data_dir
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)  # It holds hidden labels.
    # Neither SQLite's switch to WAL nor kombu's making of its tables may run twice at once.
    with (folder / "startup.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        try:
            blobs = open_store(settings)
            url = settings.database_url or sa.URL.create("sqlite", database=str(folder / DATABASE_FILE))
            db = Database(url, stall_seconds=max(settings.lease_seconds, 3), processes=settings.processes)
            upgrade(db)
            site = Site(settings, db, blobs, Broker(settings), secret_key(db))
            db.rules += [refuse_changes_to_archived, partial(inherit_traces, settings), hide_traced_addresses]
            db.rules += [publish_changes, partial(wake_workers, site.broker), partial(tell_of_end, site)]
            with db.read() as session:
                if session.scalar(sa.select(TruthVersion.id).limit(1)) is None:
                    claim_store(blobs, site.id)
            site.require_store()
        except (sa.exc.ArgumentError, sa.exc.DatabaseError, ValueError) as error:
            raise RoadboardError(f"The database cannot be opened: {getattr(error, 'orig', error)}") from error
        except StoreUnreachable as error:
            raise RoadboardError(str(error)) from error
        site.broker.prune()
    return site
