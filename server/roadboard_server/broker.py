"""The Celery app. A message says only "look at this queue", so a lost or doubled one does no harm."""

import logging
import threading
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import sqlalchemy as sa
from celery import Celery
from kombu.transport.sqlalchemy import Transport as SqlTransport

from roadboard_server.database import SQLITE_WAIT_SECONDS
from roadboard_server.settings import Settings

WAKE_TASK = "roadboard.wake"

_POLL_SECONDS = 0.2

_log = logging.getLogger(__name__)


def broker_queue(queue: str) -> str:
    """Prefixed, in case the Redis server has other users."""
    return f"roadboard.{queue}"


def create_celery(settings: Settings) -> Celery:
    own_file = sa.URL.create("sqlite", database=str(settings.data_dir / "broker.sqlite3"))
    url = settings.broker_url or f"sqla+{own_file.render_as_string()}"
    if url.startswith("rediss://") and "ssl_cert_reqs=" not in url:  # kombu would check no certificate.
        url += f"{'&' if '?' in url else '?'}ssl_cert_reqs=required"
    if url.startswith("sqla+sqlite"):
        options: dict[str, Any] = {"connect_args": {"timeout": SQLITE_WAIT_SECONDS}}
        # As a transport option, kombu would hand this on to SQLAlchemy, which refuses it.
        SqlTransport.polling_interval = _POLL_SECONDS
    else:
        # With kombu's own names for these, our workers would requeue other programs' running tasks.
        options = {
            key: f"roadboard.{key}" for key in ("unacked_key", "unacked_index_key", "unacked_mutex_key")
        }
        options |= {"socket_connect_timeout": 3, "socket_timeout": 10}
    app = Celery("roadboard", set_as_current=False)
    app.conf.update(
        # Not `broker_url`, which another program's CELERY_BROKER_URL would override.
        broker_read_url=url,
        broker_write_url=url,
        broker_transport_options=options,
        broker_connection_max_retries=None,
        broker_connection_retry_on_startup=True,
        task_ignore_result=True,
        worker_enable_remote_control=False,
        worker_prefetch_multiplier=1,
    )
    return app


class Broker:
    """Never raises: what could not be sent now is sent by the sweeper later."""

    def __init__(self, settings: Settings) -> None:
        self.app = create_celery(settings)
        self._lock = threading.Lock()
        self._connection: Any = None

    def wake(self, queue: str) -> None:
        self._try(lambda channel: self._send(channel, queue))

    def top_up(self, queue: str, wanted: int) -> None:
        """Sends only what is lacking, so that messages do not pile up while no worker runs."""

        def send_lacking(channel: Any) -> None:
            for _ in range(wanted - channel.queue_declare(broker_queue(queue)).message_count):
                self._send(channel, queue)

        self._try(send_lacking)

    def prune(self) -> None:
        """kombu's SQL transport hides delivered messages and never deletes them."""

        def delete_delivered(channel: Any) -> None:
            channel.session.query(channel.message_cls).filter_by(visible=False).delete()
            channel.session.commit()

        if self.app.conf.broker_write_url.startswith("sqla+"):
            self._try(delete_delivered)

    def close(self) -> None:
        with self._lock:
            self._disconnect()

    def _try(self, action: Callable[[Any], None]) -> None:
        # A broker that hangs must not hold up a thread for every upload.
        if not self._lock.acquire(timeout=1):
            return
        try:
            if self._connection is None:
                self._connection = self.app.connection_for_write()
                self._connection.ensure_connection(max_retries=0)
            action(self._connection.default_channel)
        except Exception as error:
            _log.warning("The broker cannot be reached, so queued jobs wait: %s", error)
            self._disconnect()
        finally:
            self._lock.release()

    def _send(self, channel: Any, queue: str) -> None:
        producer = self.app.amqp.Producer(channel)
        # send_task does not heed task_ignore_result, and would load another program's CELERY_RESULT_BACKEND.
        self.app.send_task(
            WAKE_TASK, [queue], queue=broker_queue(queue), producer=producer, retry=False, ignore_result=True
        )

    def _disconnect(self) -> None:
        connection, self._connection = self._connection, None
        if connection is not None:
            with suppress(Exception):
                connection.release()
