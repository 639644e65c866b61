"""Servers that keep and update their leaderboards, against one that starts afresh and a plain ranking."""

import random
from datetime import timedelta

import numpy as np
import pytest
import sqlalchemy as sa

from roadboard.metrics.jackknife import resamples_of
from roadboard.submission.visibility import Visibility
from roadboard_server.challenges.queries import get_split
from roadboard_server.database import database_time
from roadboard_server.http.visitor_cache import VisitorCache
from roadboard_server.leaderboards import boards
from roadboard_server.leaderboards.cache import BoardCache, standings_of, warm_boards
from roadboard_server.submissions.models import Listing, MetricDeviations, Submission
from roadboard_server.teams.label_access import mark_team, unmark_team
from roadboard_server.teams.models import Team
from roadboard_server.times import utc_now
from tests.support.scores import add_scored
from tests.support.world import CHALLENGE, TEST, VALIDATION, Person, fresh_entry

PAGE = "/challenges/pvps/test"


class Happenings:
    """Each method whose name is in KINDS changes the site in some way."""

    KINDS = (
        ("score",) * 5 + ("edit",) * 4 + ("change_team", "mark", "freeze", "freeze", "configure", "relist")
    )

    def __init__(self, world, seed):
        self.world, self.random, self.count, self.moments = world, random.Random(seed), 0, []
        self.member, *_ = (world.team(name) for name in "abc")
        world.organizer.do("PATCH", CHALLENGE, combined={"splits": ["validation", "test"]})

    def next(self, kind=None):
        with self.world.site.db.read() as session:
            self.moments.append(database_time(session).isoformat())
        self.count += 1
        getattr(self, kind or self.random.choice(self.KINDS))()

    def pick(self, session, model):
        return self.random.choice(session.scalars(sa.select(model).order_by(model.id)).all())

    def score(self):
        with self.world.site.db.write() as session:
            team, method = self.pick(session, Team), self.random.choice("VWXYZ")
            for name in self.random.choice([["test"], ["validation"], *[["test", "validation"]] * 3]):
                split, score = get_split(session, "pvps", name), self.random.choice([0.5, 0.505, 0.52, 0.6])
                add_scored(session, split, team, self.count, score).method = method

    def edit(self):
        name, value = self.random.choice(
            [
                *(("visibility", each) for each in Visibility),
                ("method", self.random.choice("VWXYZ")),
                ("description", f"Text {self.count}"),
                ("withdrawn_at", utc_now()),
                ("disqualified_for", "Copied"),
            ]
        )
        with self.world.site.db.write() as session:
            setattr(self.pick(session, Submission), name, value)

    def change_team(self):
        with self.world.site.db.write() as session:
            team = self.pick(session, Team)
            team.name, team.disqualified_for = (
                f"Team {self.count}",
                self.random.choice([None, None, "Copied"]),
            )

    def mark(self):
        with self.world.site.db.write() as session:
            if (team := self.pick(session, Team)).saw_labels_at:
                unmark_team(session, team)
            else:
                mark_team(self.world.site.settings, session, team)

    def freeze(self):
        split = self.random.choice([TEST, TEST, VALIDATION])
        if self.world.organizer.post(f"{split}/freeze").status_code == 409:
            self.world.organizer.do("POST", f"{split}/reveal")

    def relist(self):
        split = self.random.choice([TEST, TEST, VALIDATION])
        listed = self.world.organizer.do("GET", f"{split}/leaderboard?live=true")["list_by"]
        self.world.organizer.do("PATCH", split, list_by="best" if listed == "latest" else "latest")

    def configure(self):
        url, changes = self.random.choice(
            [
                (TEST, {"rank_by": self.random.choice(["miou", "wstq"])}),
                (TEST, {"closes_at": (utc_now() - timedelta(minutes=100_000 - self.count / 2)).isoformat()}),
                (TEST, {"closes_at": None}),
                (CHALLENGE, {"title": f"Title {self.count}"}),
            ]
        )
        self.world.organizer.do("PATCH", url, **changes)


def views(server, happenings, moment):
    member, organizer = (
        Person(server.client, token=each.token) for each in (happenings.member, happenings.world.organizer)
    )
    asked = [
        *((server.visitor, url) for url in (PAGE, f"{TEST}/leaderboard", f"{CHALLENGE}/combined")),
        (server.visitor, f"{TEST}/leaderboard?as_of={moment.replace('+', '%2B')}&sort=date"),
        (server.visitor, f"{PAGE}?as_of={moment.replace('+', '%2B')}"),
        (server.visitor, f"/challenges/pvps/combined?as_of={moment.replace('+', '%2B')}"),
        (member, f"{CHALLENGE}/combined"),
        (organizer, f"{TEST}/leaderboard?live=true"),
    ]
    return [person.get(url).raise_for_status().text for person, url in asked]


def forget(server):
    BoardCache._by_pool.pop(server.site.db.engine.pool, None)
    server.client.app.state.visitor_cache = VisitorCache()


def check_against_a_plain_ranking(world):
    board = world.visitor.get(f"{TEST}/leaderboard").json()
    name, ranked = board["ranking_metric"], [row for row in board["entries"] if row["rank"]]
    scores = [row["metrics"][name] for row in ranked]
    assert scores == sorted(scores, reverse=True)
    assert [row["rank"] for row in ranked] == [1 + scores.index(score) for score in scores]
    assert board["best"][name] == max(scores, default=None)
    with world.site.db.read() as session:
        query = sa.select(Listing.submission_id, MetricDeviations.changes).where(
            Listing.evaluation_id == MetricDeviations.evaluation_id, MetricDeviations.metric == name
        )
        stored = dict(session.execute(query).all())
        standings = standings_of(session, get_split(session, "pvps", "test"))
    draws = np.array(
        [resamples_of(row["metrics"][name], np.frombuffer(stored[row["submission_id"]])) for row in ranked]
    )
    for row, own in zip(ranked, draws, strict=True):
        low, high = np.sort(1 + (draws > own).sum(axis=0))[[24, -25]]
        low = 1 if row["level_with_leader"] else min(max(low, 2), row["rank"])
        assert row["rank_range"] == [low, max(high, row["rank"])]
    listed, records = sorted(standings.listed["row"], key=lambda row: row.submitted_at), []
    for count, newest in enumerate(listed, start=1):
        table = plain_table(listed[:count], name, board["list_by"])
        leader = max(
            (entry for entry in table if not entry.unranked_for), key=lambda e: e.metrics[name], default=None
        )
        if leader and (not records or records[-1][1] != leader.metrics[name]):
            records.append((newest.submitted_at, leader.metrics[name], leader.method))
    assert standings.history[0] == (records if ranked else [])
    assert {row["submission_id"] for row in board["entries"]} == {
        entry.submission_id for entry in plain_table(listed, name, board["list_by"])
    }
    assert [score for _, score, _ in standings.history[0][-1:]] == scores[:1]


def plain_table(rows, metric, list_by):
    if list_by == "best":
        rows = sorted(rows, key=lambda row: row.entry.metrics[metric])
    return {(row.team_id, row.entry.method, row.entry.team): row.entry for row in rows}.values()


def ranks_and_link(world, url, as_of=None):
    board = world.visitor.get(url, params={"as_of": as_of}).json()
    rows = [(row["rank"], row["rank_range"], row["level_with_leader"]) for row in board["entries"]]
    return rows, board["changed_at"]


@pytest.mark.slow
def test_every_permalink_keeps_its_ranks(world, database_url):
    class Lasting(Happenings):
        """Without what a link may not or cannot follow: a new name in anonymity, and a cleared mark."""

        KINDS = ("score",) * 4 + ("hide", "hide", "change_team", "freeze", "configure", "relist", "weigh")

        def hide(self):
            with world.site.db.write() as session:
                submission = self.pick(session, Submission)
                other = ("method", "V") if submission.arrival % 2 else ("visibility", Visibility.ANONYMOUS)
                setattr(submission, *self.random.choice([("visibility", Visibility.PRIVATE), other, other]))

        def weigh(self):
            splits = {"validation": self.count, "test": 9}
            world.organizer.do("PATCH", CHALLENGE, combined={"splits": splits})

    happenings, links = Lasting(world, seed=int(bool(database_url))), []
    for step in range(45):
        happenings.next("score" if step < 8 else None)
        links += [
            (url, ranks_and_link(world, url)) for url in (f"{TEST}/leaderboard", f"{CHALLENGE}/combined")
        ]
    for url, (rows, link) in links:
        if rows:
            assert ranks_and_link(world, url, link)[0] == rows, (url, link)


@pytest.mark.slow
def test_every_server_shows_what_a_new_one_would(make_world, database_url, monkeypatch):
    monkeypatch.setattr(boards, "PAGE_LENGTH", 8)
    world, seldom, afresh = (make_world() for _ in range(3))
    happenings = Happenings(world, seed=int(bool(database_url)))
    for _ in range(8):
        happenings.next("score")
    for step in range(45):
        happenings.next()
        moment = happenings.moments[happenings.random.choice([4, 7, -2])]
        forget(afresh)
        expected = views(afresh, happenings, moment)
        assert views(world, happenings, moment) == expected, step
        if step % 7 == 0:
            warm_boards(seldom.site)
        if step % 5 == 0:
            assert views(seldom, happenings, moment) == expected, step
        check_against_a_plain_ranking(world)


@pytest.mark.parametrize("database_url", ["sqlite"], indirect=True)
def test_a_view_that_a_change_overtakes_leaves_the_board_right(world):
    happenings = Happenings(world, seed=0)
    for _ in range(3):
        happenings.next("score")
    with world.site.db.read() as slow:
        split = get_split(slow, "pvps", "test")
        before = [row.entry for row in standings_of(slow, split).lines]
        for _ in range(4):
            happenings.next("score")
        after = world.visitor.board()
        assert [row.entry for row in standings_of(slow, split).lines] == before
    assert len(after) > len(before)
    assert world.organizer.board() == after


@pytest.mark.parametrize("database_url", ["sqlite"], indirect=True)
def test_equal_scores_share_a_rank_in_the_order_of_their_arrival(world):
    team, shown = world.team("a"), []
    for method, mistakes in zip("ABCD", (1, 0, 1, 2), strict=True):
        team.submit(fresh_entry("validation", mistakes), VALIDATION, method=method)
        world.score_all()
        shown.append(" ".join(f"{row['rank']}{row['method']}" for row in team.board(VALIDATION)))
    assert shown == ["1A", "1B 2A", "1B 2A 2C", "1B 2A 2C 4D"]
