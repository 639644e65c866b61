"""What a server keeps for visitors, and how answers are compressed."""

import gzip
from datetime import timedelta

import pytest
import sqlalchemy as sa
from fastapi import APIRouter, Request

from roadboard_server.accounts.models import Token, User
from roadboard_server.challenges.models import AuditEvent
from roadboard_server.http.dependencies import CurrentSite
from roadboard_server.http.visitor_cache import CachedForVisitors, VisitorCache
from roadboard_server.leaderboards.cache import warm_boards
from roadboard_server.maintenance import housekeeping, sweep
from roadboard_server.times import utc_now
from tests.support.world import CHALLENGE, PASSWORD, TEST, entry

PAGE = "/challenges/pvps/test"
CACHED = (
    *("/", "/challenges/pvps", PAGE, "/challenges/pvps/combined", "/api/v1/challenges", CHALLENGE),
    *(f"{TEST}/leaderboard{kind}" for kind in ("", ".csv", ".tex")),
    *(f"{CHALLENGE}/combined", f"{CHALLENGE}/combined.csv", f"{TEST}/frames", f"{TEST}/frames.csv"),
)
on_sqlite = pytest.mark.parametrize("database_url", ["sqlite"], indirect=True)


@pytest.fixture
def renders(world):
    """Whether a visitor's request does more than read the tables' versions."""
    statements = []
    sa.event.listen(world.site.db.engine, "before_cursor_execute", lambda *call: statements.append(call[2]))

    def ask(url, status=200, **headers):
        statements.clear()
        assert world.visitor.get(url, headers=headers).status_code == status
        return any("SELECT" in each and "table_versions" not in each for each in statements)

    return ask


@pytest.fixture
def scored(world):
    world.organizer.do("PATCH", CHALLENGE, combined={"splits": ["validation", "test"]})
    team = world.team("a")
    team.submit(method="First")
    world.score_all()
    return team


def test_a_repeated_view_is_not_rendered(world, scored, renders):
    assert all([renders(url) for url in CACHED])  # noqa: C419  Each must be asked for.
    for chore in (sweep, housekeeping):
        chore(world.site)
    world.client.post("/sign-in", data={"email": scored.email, "password": "a stranger's guess"})
    for url in CACHED:
        assert not renders(url), url
        assert not renders(url, 304, **{"If-None-Match": world.visitor.get(url).headers["ETag"]})


def test_an_upload_outdates_no_page_until_it_is_listed(world, scored, renders):
    warm_boards(world.site)
    for url in (*CACHED, "/challenges/pvps/validation"):
        renders(url)
    scored.submit(entry(extra=[(99, b"x")]), method="Second")
    assert not any(renders(url) for url in ("/", "/challenges/pvps", PAGE, f"{TEST}/leaderboard"))
    world.score_all()
    assert not renders("/challenges/pvps/validation")
    assert "Second" in world.visitor.get("/").text
    assert "Second" in world.visitor.get(PAGE).text


def test_a_cascade_changes_the_versions_of_the_tables_that_it_reaches(world):
    world.person("a")
    before = world.site.db.versions()
    with world.site.db.write() as session:
        session.execute(sa.delete(Token))
        session.execute(sa.delete(User).where(User.email == "a@example.org"))
    changed = dict(world.site.db.versions().items() - before.items())
    assert ("registrations" in changed, "splits" in changed) == (True, False)


@on_sqlite
def test_a_new_route_that_shows_the_time_is_not_reused(world):
    router = APIRouter(route_class=CachedForVisitors)
    router.get("/now")(utc_now)
    world.client.app.include_router(router)
    assert world.visitor.get("/now").json() != world.visitor.get("/now").json()


@on_sqlite
def test_moments_pass_for_a_cached_page_too(world, set_time):
    start = utc_now()
    opens, freezes, closes = ((start + timedelta(days=n)).isoformat() for n in (1, 3, 5))
    world.organizer.do("PATCH", TEST, opens_at=opens, closes_at=closes)
    world.organizer.do("POST", f"{TEST}/freeze", at=freezes)
    for day, phase, words in (
        *((0, "upcoming", "Opens"), (2, "open", "Open,"), (4, "open", "Open,")),
        *((6, "closed", "Closed at"), (2, "open", "Open,")),
    ):
        set_time(start + timedelta(days=day))
        page = world.visitor.get(PAGE).text
        assert (words in page, "is frozen" in page) == (True, day > 3)
        assert world.visitor.get(CHALLENGE).json()["splits"][1]["phase"] == phase
        assert bool(world.visitor.get(f"{TEST}/leaderboard").json()["frozen_at"]) == (day > 3)


@on_sqlite
def test_visitors_and_members_never_get_each_others_pages(world, scored):
    for _ in range(2):
        assert "your team)" in world.page_for(scored, PAGE)
        assert "your team)" not in world.visitor.get(PAGE).text
        assert [person.board()[0]["is_own"] for person in (scored, world.visitor)] == [True, False]
        live = [each.get(f"{TEST}/leaderboard?live=true") for each in (world.organizer, world.visitor)]
        assert [answer.status_code for answer in live] == [200, 403]


def test_a_new_route_is_never_outdated_whatever_it_reads(world):
    router = APIRouter(route_class=CachedForVisitors)

    @router.get("/count/{table}")
    def count(table: str, request: Request, site: CurrentSite):
        with site.db.read() as session:
            rows = session.scalar(sa.select(sa.func.count()).select_from(sa.table(table)))
        return rows, request.headers.get("Accept-Language")

    def counts():
        asked = (f"/count/{model.__tablename__}" for model in (AuditEvent, User))
        return [world.visitor.get(url, headers={"Accept-Language": "de"}).json() for url in asked]

    world.client.app.include_router(router)
    (events, language), (users, _) = counts()
    assert language is None
    world.person("a")
    assert counts() == [[events, None], [users + 1, None]]
    event = {"actor": "", "action": "", "detail": ""}
    for change, left in (
        (lambda session: session.add(AuditEvent(**event)), events + 1),
        (lambda session: session.execute(sa.insert(AuditEvent), [event, event]), events + 3),
        (lambda session: session.execute(sa.text("delete from audit_events")), 0),
    ):
        with world.site.db.write() as session:
            change(session)
        assert counts()[0][0] == left


@on_sqlite
def test_made_up_addresses_neither_poison_nor_flush_it(world, renders):
    world.client.app.state.visitor_cache = cache = VisitorCache(most_bytes=200_000)
    about = "/challenges/pvps"
    assert "http://made-up.test" in world.visitor.get(about, headers={"Host": "made-up.test"}).text
    assert "made-up" not in world.visitor.get(about).text
    assert not renders(about)
    for number in range(12):
        assert renders(f"{PAGE}?q={number}", Host=f"{number}.test")
        assert cache.size <= 200_000
    assert not renders(about)


def raw(world, url, **headers):
    with world.client.stream("GET", url, headers={"Accept-Encoding": "gzip"} | headers) as answer:
        return answer, b"".join(answer.iter_raw())


@on_sqlite
@pytest.mark.parametrize("url", [PAGE, f"{TEST}/leaderboard", "/static/site.css", "/docs"])
def test_text_is_compressed_for_those_who_ask(world, scored, url):
    packed, body = raw(world, url, **{"Accept-Encoding": "br, GZIP;q=0.5"})
    assert (packed.headers["Content-Encoding"], int(packed.headers["Content-Length"])) == ("gzip", len(body))
    for refusal in ("identity", "gzip;q=0", "gzip; q=0.000, br", "x-gzip-like"):
        plain, text = raw(world, url, **{"Accept-Encoding": refusal})
        assert (text, "Content-Encoding" in plain.headers) == (gzip.decompress(body), False)
    assert packed.headers["ETag"] == f"W/{plain.headers['ETag']}"
    assert packed.headers["Vary"] == plain.headers["Vary"] == "Accept-Encoding"
    repeat, nothing = raw(world, url, **{"If-None-Match": packed.headers["ETag"]})
    assert (repeat.status_code, nothing) == (304, b"")
    assert (repeat.headers["ETag"], repeat.headers["Vary"]) == (packed.headers["ETag"], "Accept-Encoding")


@on_sqlite
def test_downloads_and_what_another_site_could_probe_are_not_compressed(world, scored):
    def is_compressed(url, **headers):
        answer = raw(world, url, **headers)[0]
        assert answer.status_code == 200
        return "Content-Encoding" in answer.headers

    bearer = {"Authorization": f"Bearer {world.organizer.token}"}
    assert (is_compressed(CHALLENGE, **bearer), is_compressed(f"{TEST}/truth", **bearer)) == (True, False)
    assert not is_compressed(scored.do("POST", f"{CHALLENGE}/invitations")["link"])
    world.client.post("/sign-in", data={"email": scored.email, "password": PASSWORD})
    assert not is_compressed("/account")
    for source, expected in {
        "same-origin": True,
        "none": True,
        "same-site": False,
        "cross-site": False,
    }.items():
        assert is_compressed("/account", **{"Sec-Fetch-Site": source}) == expected
