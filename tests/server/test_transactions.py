"""What every writing transaction does by itself, whoever opens it."""

import errno
import sqlite3

import pytest
import sqlalchemy as sa

from roadboard import RoadboardError
from roadboard_server.challenges.audit import SystemActor
from roadboard_server.challenges.models import LabelUse
from roadboard_server.database import is_out_of_space
from roadboard_server.jobs.models import GPU_QUEUE, JobKind
from roadboard_server.organizing.transactions import organizer_write
from roadboard_server.submissions.job_specs import JOB_SPECS, PREDICT
from roadboard_server.submissions.models import Submission
from roadboard_server.teams.models import Team
from tests.support.world import TEST, VALIDATION


def test_a_plain_change_to_a_row_reaches_the_board(world):
    submission = world.team("a").submit()
    world.score_all()
    with world.site.db.write() as session:
        session.get_one(Submission, submission).method = "Renamed"
    assert [row["method"] for row in world.visitor.board()] == ["Renamed"]
    with world.site.db.write() as session:
        session.scalars(sa.select(Team)).one().disqualified_for = "Copied"
    assert world.visitor.board() == []


def test_a_plain_change_to_a_split_is_checked_for_leaks(world):
    with (
        pytest.raises(RoadboardError, match="has had as hidden"),
        organizer_write(world.site, SystemActor.HOST, "pvps") as context,
    ):
        context.split("test").settings = context.split("validation").settings
    assert world.visitor.get(f"{TEST}/truth").status_code == 403


def test_a_queued_job_wakes_its_queue_after_the_commit_only(world, monkeypatch):
    woken = []
    monkeypatch.setattr(world.site.broker, "_send", lambda channel, queue: woken.append(queue))

    def queue_a_job(then=lambda: None):
        with world.site.db.write() as session:
            session.add_all(PREDICT.new_jobs(session, "someone", 2))
            session.flush()
            assert woken == []
            then()

    with pytest.raises(ZeroDivisionError):
        queue_a_job(lambda: 1 / 0)
    queue_a_job()
    assert woken == [GPU_QUEUE]


def test_text_with_a_nul_is_stored_and_found(world):
    world.team("a")
    with world.site.db.write() as session:
        session.scalars(sa.select(Team)).one().disqualified_for = "a\0b"
    with world.site.db.read() as session:
        assert (
            session.scalar(sa.select(Team.disqualified_for).where(Team.disqualified_for == "a\0b"))
            == "a\ufffdb"
        )
    assert world.visitor.get("/api/v1/challenges/a%00b").status_code == 404


def test_a_full_disk_is_known_by_its_code_and_not_by_words():
    engine = sa.create_engine("sqlite://")
    with engine.connect() as connection, pytest.raises(sa.exc.OperationalError) as full:
        connection.exec_driver_sql("PRAGMA max_page_count = 1").connection.exec_driver_sql(
            "CREATE TABLE t (x)"
        )
    wrapped = RuntimeError("A library's own words")
    wrapped.__cause__ = OSError(errno.ENOSPC, "")
    words = sa.exc.OperationalError(None, None, sqlite3.OperationalError("no such table: disk is full"))
    assert list(map(is_out_of_space, (full.value, wrapped, words))) == [True, True, False]


def test_each_kind_of_job_has_its_specification():
    assert list(JOB_SPECS) == list(JobKind)


def test_a_row_that_is_deleted_as_an_orphan_counts_as_changed(world):
    world.organizer.do("DELETE", VALIDATION)
    with world.site.db.read() as session:
        uses = dict(session.execute(sa.select(LabelUse.split_name, LabelUse.is_current)).all())
    assert uses == {"validation": False, "test": True}
