"""Every page and GET route, on a small site and a large one: `python -m benchmarks.reads`.

The sites have 100 and 10,000 submissions, of 10 and 1,000 teams. An organizer who is in a team asks, so that
no answer comes from the cache for visitors. The times are CPU times.
"""

import re
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import sqlalchemy as sa

from benchmarks.measuring import machine
from benchmarks.stocked_sites import add_challenge
from roadboard_server.accounts.models import User
from roadboard_server.challenges.queries import get_split
from roadboard_server.settings import Settings
from roadboard_server.teams.models import Membership
from tests.support.world import PASSWORD, opened_world

_PAGES = (
    *("/", "/account", "/docs", "/teams/{slug}", "/submissions/{submission_id}", "/compare", "/manage"),
    *(f"/challenges/{{slug}}{tail}" for tail in ("", "/combined", "/{split}", "/{split}/submit")),
    *(f"/manage/{{slug}}{tail}" for tail in ("", "/splits/{split}", "/teams", "/submissions", "/people")),
    *(f"/manage/{{slug}}/{tail}" for tail in ("baselines", "jobs", "audit")),
)


def measure(count: int) -> dict[str, tuple[float, int, int]]:
    """Each route's seconds, queries and bytes."""
    with (
        TemporaryDirectory() as folder,
        opened_world(Settings(data_dir=Path(folder, "data"), metrics_token="m" * 32)) as world,
    ):
        add_challenge(world.site, Path(folder), "pvps", count, is_combined=True)
        person, queries = world.organizer, []
        with world.site.db.write() as session:
            split_id = get_split(session, "pvps", "test").id
            user = session.scalars(sa.select(User).where(User.email == person.email)).one()
            first = sa.select(Membership).order_by(Membership.team_id).limit(1)
            session.scalars(first).one().user = user
        world.client.post("/sign-in", data={"email": person.email, "password": PASSWORD})
        sa.event.listen(world.site.db.engine, "before_cursor_execute", lambda *_: queries.append(1))
        names = {"slug": "pvps", "split": "test", "submission_id": f"{split_id}-1"}
        routes = [path for path, methods in world.client.app.openapi()["paths"].items() if "get" in methods]
        found = {}
        for path in (*_PAGES, *routes):
            if set(re.findall(r"{(\w+)}", path)) <= names.keys():
                pair = f"?entry={split_id}-1&entry={split_id}-2" * ("compar" in path)
                headers = {"Authorization": "Bearer " + "m" * 32} if path == "/metrics" else {}
                seconds = []
                for _ in range(3):
                    queries.clear()
                    start = time.process_time()
                    answer = world.client.get(path.format(**names) + pair, headers=headers)
                    seconds.append(time.process_time() - start)
                if answer.is_success:
                    found[path] = min(seconds), len(queries), len(answer.content)
        return found


def main() -> None:
    small, large = measure(100), measure(10_000)
    print(f"{machine()}; the small site, then the large one")
    for path, (seconds, queries, size) in sorted(large.items(), key=lambda item: -item[1][0]):
        times = f"{1000 * small[path][0]:7.1f} ms{1000 * seconds:8.1f} ms"
        sizes = f"{small[path][2] / 1000:7.0f} kB{size / 1000:7.0f} kB"
        print(f"{path:66}{times}{small[path][1]:4}{queries:4} queries{sizes}")


if __name__ == "__main__":
    main()
