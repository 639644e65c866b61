"""The two set-ups as real processes on loopback."""

import json
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from tests.support.clusters import own_cluster
from tests.support.processes import Installation
from tests.support.world import write_challenge

SET_UPS = ("one-machine", "cluster")


@contextmanager
def installed(set_up: str, **settings: object) -> Iterator[Any]:
    """With a challenge, and nothing started. The cluster has PostgreSQL, Redis and S3."""
    if set_up not in SET_UPS:
        raise SystemExit(f"Choose from: {', '.join(SET_UPS)}")
    with ExitStack() as stack:
        folder = Path(stack.enter_context(TemporaryDirectory()))
        site = stack.enter_context(
            own_cluster(folder, syncs=True, **settings)
            if set_up == "cluster"
            else closing(Installation(folder, **settings))
        )
        site.prints_logs = False
        site.apply(write_challenge(folder))
        yield site


def add_large_split(site: Any, truth: Path) -> None:
    """It is hidden, and called "large"."""
    file = site.folder / "large.toml"
    head = 'slug = "pvps"\ntitle = "Large"\nrules = "Be fair"\n[splits.large]\n'
    file.write_text(f"{head}truth = {json.dumps(str(truth.resolve()))}")
    site.apply(file)


def teams_of(site: Any, count: int) -> list[Any]:
    """The site must be serving."""
    with site.world() as world:
        return [world.team(f"t{number}") for number in range(count)]
