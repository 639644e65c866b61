"""The process of which the children that score and draw are copies."""

from roadboard.warm_up import warm_up
from roadboard_worker.jobs import draw_child, intervals_child, score_child
from roadboard_worker.process.fork_server import serve_forks
from roadboard_worker.process.workdir import job_folder


def _prepare() -> None:
    with job_folder() as folder:
        warm_up(folder)


if __name__ == "__main__":
    serve_forks(
        _prepare, {child.__name__: child.handle for child in (score_child, draw_child, intervals_child)}
    )
