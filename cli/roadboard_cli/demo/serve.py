"""Serves the demo, and says how to use it once its entries are scored."""

import shlex
import threading
import time

from roadboard_cli.demo.seed import CHALLENGES, EMAIL, ORGANIZER_EMAIL, Seeded, sample_path, seed
from roadboard_cli.supervisor import listen, run_site
from roadboard_server.leaderboards.submission_detail import State, report_of
from roadboard_server.site import Site


def run_demo(site: Site, host: str, port: int) -> None:
    listener, url = listen(host, port)
    print("Drawing synthetic scenes. The first run also compiles the scorer.", flush=True)
    seeded = seed(site)
    print(f"Scoring {len(seeded.entries)} submissions through the queue.", flush=True)
    threading.Thread(target=_announce, args=(site, seeded, url), daemon=True).start()
    run_site(site, listener, with_worker=True)


def _announce(site: Site, seeded: Seeded, url: str) -> None:
    for submission_id, sender in seeded.entries:
        while True:
            with site.db.read() as session:
                report = report_of(session, submission_id, sender)
            if report.state not in (State.QUEUED, State.RUNNING):
                break
            time.sleep(0.2)
        if report.error:
            print(f"The submission {report.method} failed: {report.error}", flush=True)
    print(_instructions(site, seeded, url), flush=True)


def _instructions(site: Site, seeded: Seeded, url: str) -> str:
    boards = [(challenge, [*challenge.splits][-1]) for challenge in CHALLENGES]
    listed = "\n\n".join(
        f"  Leaderboard  {url}/challenges/{challenge.slug}/{split}\n"
        f"  Sample file  {sample_path(site, challenge, split)}"
        for challenge, split in boards
    )
    first, split = boards[0]
    return f"""
The demo is ready. All of its data is synthetic.

  E-mail       {EMAIL}
  Organizer    {ORGANIZER_EMAIL}
  Password     {seeded.password}

{listed}

Press Submit on a leaderboard and upload its sample file, or run:

  curl -X POST -H 'Authorization: Bearer {seeded.token}' \\
    -T {shlex.quote(str(sample_path(site, first, split)))} \\
    {url}/api/v1/challenges/{first.slug}/splits/{split}/submissions

Ctrl-C stops it. Its data stays in {site.settings.data_dir}."""
