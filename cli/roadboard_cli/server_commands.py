"""The commands that keep running."""

import logging
import os
import signal
import socket
from pathlib import Path
from typing import Annotated

import typer
from typer import Option

from roadboard_cli.site_loader import configured_site, lasting_objects

Port = Annotated[
    int, Option(min=0, max=65535, metavar="N", help="The port to listen on. With 0, a free one is picked.")
]
Host = Annotated[str, Option(metavar="ADDRESS", help="The address to listen on.")]


def serve(
    port: Port = 8000,
    host: Host = "127.0.0.1",
    with_worker: Annotated[
        bool | None,
        Option(
            "--worker/--no-worker",
            help="Whether to keep a worker running too. By default it does, unless a broker is set.",
        ),
    ] = None,
    processes: Annotated[
        int | None,
        Option(
            min=1,
            max=64,
            metavar="N",
            help="How many processes answer requests. By default `ROADBOARD_PROCESSES`, or one per core, up "
            "to 4.",
        ),
    ] = None,
    shared_listener: Annotated[int | None, Option(hidden=True)] = None,
    log_level: Annotated[int, Option(hidden=True)] = logging.INFO,
) -> None:
    """Run the site: its pages and its API."""
    if shared_listener is not None:
        _stop_with_parent()
    with configured_site(log_level=log_level, processes=processes) as site:
        with lasting_objects():
            from roadboard_cli.supervisor import answer_requests, listen, run_site

        if shared_listener is not None:
            return answer_requests(site, socket.socket(fileno=shared_listener))
        listener, url = listen(host, port)
        print(f"Roadboard is at {url}, with its data in {site.settings.data_dir}", flush=True)
        return run_site(
            site, listener, with_worker=not site.settings.broker_url if with_worker is None else with_worker
        )


def worker(
    queue: Annotated[
        list[str] | None,
        Option(
            metavar="NAME",
            help="A queue to take jobs from: `scoring`, `pictures`, `private` or `gpu`. Repeat it for "
            "several, the most urgent first. By default the first three. `private` scores the private parts "
            "of splits, and `gpu` needs the `models` extra.",
        ),
    ] = None,
    supervised: Annotated[bool, Option(hidden=True)] = False,
    log_level: Annotated[int, Option(hidden=True)] = logging.INFO,
) -> None:
    """Run queued jobs, one at a time.

    You can run as many workers as you like. On SIGTERM or Ctrl-C, a worker puts its job back in the queue.
    """
    if supervised:
        _stop_with_parent()
    with configured_site(log_level=log_level) as site:
        from roadboard_worker.worker import run_worker

        raise typer.Exit(run_worker(site, queue))


def demo(port: Port = 8000, host: Host = "127.0.0.1") -> None:
    """Run a demo site, with synthetic panoptic and road-obstacle challenges and scored submissions.

    By default it keeps its data in the folder `roadboard-demo`. It refuses to run on a site that has real
    data.
    """
    with configured_site(default_data_dir=Path("roadboard-demo"), log_level=logging.WARNING) as site:
        from roadboard_cli.demo.serve import run_demo

        run_demo(site, host, port)


def _stop_with_parent() -> None:
    from roadboard_worker.process.parent_watch import when_parent_ends

    when_parent_ends(lambda: os.kill(os.getpid(), signal.SIGTERM))
