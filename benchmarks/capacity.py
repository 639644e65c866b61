"""What one submission costs a site: `python -m benchmarks.capacity PREPARED_TRUTH SUBMISSION`."""

import sys
from pathlib import Path

import sqlalchemy as sa

from benchmarks.measuring import machine
from benchmarks.sites import add_large_split, installed, teams_of
from roadboard.limits import readable_size
from roadboard_server.jobs.models import CPU_QUEUES, Job
from tests.support.world import CHALLENGE, Person


def main(truth: Path, submission: Path) -> None:
    with installed("one-machine") as site:
        site.serve("--no-worker")
        [team] = teams_of(site, 1)
        add_large_split(site, truth)
        with site.world() as world:
            world.person("team").join(team)  # The account that generated submissions name.
            with submission.open("rb") as stream:
                team.submit(stream, f"{CHALLENGE}/splits/large", method="Method")
            world.work(CPU_QUEUES)
            with world.site.db.read() as session:
                jobs = session.execute(sa.select(Job.kind, Job.seconds).order_by(Job.id)).all()
            blobs = list(world.site.blobs.listing())
        assert [row["rank"] for row in Person(site.client).board(f"{CHALLENGE}/splits/large")] == [1]
    print(machine())
    for kind, seconds in jobs:
        print(f"{kind}: {seconds:.1f} s")
    for folder in ("submissions", "statistics", "pictures"):
        print(
            f"{folder}: {readable_size(max(blob.size for blob in blobs if blob.key.startswith(folder)))} each"
        )


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:3]))
