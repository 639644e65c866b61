"""Where a library's own way would hurt."""

import asyncio
import ssl
import threading
import time
from contextlib import closing

import pytest
import sqlalchemy as sa

from roadboard_server import database
from roadboard_server.broker import Broker, broker_queue, create_celery
from roadboard_server.database import Database
from roadboard_server.settings import Settings
from roadboard_server.uploads.partial_file import PartialFile
from tests.support.services import free_port, start_redis, wait_until
from tests.support.tus import TUS, begin, send
from tests.support.world import entry


def test_a_tls_brokers_certificate_is_checked():
    connection = create_celery(Settings(broker_url="rediss://queue.invalid/0")).connection_for_write()
    assert connection.ssl["ssl_cert_reqs"] == ssl.CERT_REQUIRED


def test_another_programs_celery_settings_and_redis_keys_are_left_alone(monkeypatch):
    monkeypatch.setenv("CELERY_RESULT_BACKEND", "django-db")
    settings = Settings(broker_url=f"redis://127.0.0.1:{(port := free_port())}/0")
    with closing(start_redis(port)), closing(Broker(settings)) as broker:
        broker.wake("scoring")
        with broker.app.connection_for_read() as connection:
            channel = connection.default_channel
            assert channel.basic_get(broker_queue("scoring"))
            assert {key.partition(b".")[0] for key in channel.client.scan_iter()} == {b"roadboard", b"_kombu"}
            assert channel.client.exists("roadboard.unacked_key")


def test_postgresql_ending_a_stalled_transaction_is_an_outage(postgres):
    db = Database(postgres.new_database(), stall_seconds=0.05)

    def stall():
        with db.write() as session:
            time.sleep(0.3)
            session.execute(sa.text("SELECT 1"))

    with pytest.raises(sa.exc.OperationalError):
        stall()
    db.engine.dispose()


def test_a_writer_gives_up_on_another_that_is_stuck(tmp_path, monkeypatch):
    monkeypatch.setattr(database, "SQLITE_WAIT_SECONDS", 0.05)
    stuck, other = (Database(f"sqlite:///{tmp_path}/db") for _ in range(2))
    with stuck.write(), pytest.raises(sa.exc.OperationalError, match="locked"), other.write():
        pass


@pytest.mark.parametrize("database_url", ["sqlite"], indirect=True)
def test_retries_during_a_slow_move_to_the_store_hold_up_no_other_upload(world, monkeypatch):
    slow, other = world.team("slow"), world.team("other")
    url = begin(slow, len(entry()))
    part = PartialFile(world.site.blobs.path(f"uploads/{url.rpartition('/')[2]}"), len(entry()))
    part.append(0, entry())
    naps, sleep = [], asyncio.sleep
    monkeypatch.setattr(
        asyncio, "sleep", lambda seconds: naps.append(asyncio.current_task()) or sleep(seconds)
    )
    retries = [threading.Thread(target=slow.request, args=("HEAD", url, TUS)) for _ in range(4)]
    with part.locked():
        for retry in retries:
            retry.start()
        wait_until(lambda: len(set(naps)) >= 4)
        assert "Roadboard-Submission" in send(other, begin(other, len(entry())), 0, entry()).headers
    for retry in retries:
        retry.join()
    assert slow.slots() == 2
