"""Times dry runs on a large leaderboard, against reading that leaderboard whole.

python -m benchmarks.previews [SUBMISSIONS]
"""

import sys
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import sqlalchemy as sa

from benchmarks.stocked_sites import add_challenge
from roadboard_server.accounts.models import TokenKind, User
from roadboard_server.accounts.tokens import issue_token
from roadboard_server.settings import Settings
from roadboard_server.submissions.models import Submission
from roadboard_server.teams.models import Membership
from tests.support.world import CHALLENGE, TEST, Person, opened_world, relabelled, url, zipped_truth


def _cpu_seconds(action: Callable[[], object]) -> float:
    start = time.process_time()
    action()
    return time.process_time() - start


def main(count: int) -> None:
    with TemporaryDirectory() as folder, opened_world(Settings(data_dir=Path(folder, "site"))) as world:
        add_challenge(world.site, Path(folder), "pvps", count, is_combined=False)
        with world.site.db.write() as session:
            entry = session.scalars(sa.select(Submission).limit(1)).one()
            user = session.scalars(sa.select(User).join(Membership).filter_by(team_id=entry.team_id)).one()
            team = Person(world.client, user.email, issue_token(session, user, TokenKind.API))
        organizer, why = world.organizer, {"json": {"reason": "Because"}}
        whole = _cpu_seconds(organizer.board)
        print(f"Reading the leaderboard whole: {whole:.2f} s")
        for name, person, method, path, body in (
            ("Withdrawing", team, "POST", f"{url(entry.id)}/withdraw", {}),
            ("Disqualifying a team", organizer, "POST", f"{team.team_url}/disqualify", why),
            ("Changing the rules", organizer, "PATCH", CHALLENGE, {"json": {"rules": "New"}}),
            ("Changing list_by", organizer, "PATCH", TEST, {"json": {"list_by": "best"}}),
            ("New ground truth", organizer, "PUT", f"{TEST}/truth", {"content": zipped_truth(relabelled(1))}),
        ):
            send = partial(person.request, method, path, params={"dry_run": True}, **body)
            seconds = _cpu_seconds(lambda: send().raise_for_status())  # noqa: B023
            print(f"{name}: {seconds:.2f} s, {seconds / whole:.2f} times that")


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 10_000)
