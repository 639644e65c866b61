"""The commands that keep running."""

import logging
import os
import signal
from pathlib import Path
from typing import Annotated

import typer
from typer import Option

from roadboard_cli.site_loader import configured_site

Port = Annotated[int, Option(min=0, max=65535, metavar="N", help="0 picks a free one.")]
Host = Annotated[str, Option(metavar="ADDRESS", help="The address to listen on.")]


def serve(
    port: Port = 8000,
    host: Host = "127.0.0.1",
    with_worker: Annotated[
        bool | None,
        Option("--worker/--no-worker", help="Run a worker too. By default, unless a broker is set."),
    ] = None,
) -> None:
    """Run the site."""
    with configured_site(log_level=logging.INFO) as site:
        from roadboard_cli.supervisor import listen, run_site

        listener, url = listen(host, port)
        print(f"Roadboard is at {url}, with its data in {site.settings.data_dir}", flush=True)
        run_site(
            site, listener, with_worker=not site.settings.broker_url if with_worker is None else with_worker
        )


def worker(
    queue: Annotated[
        list[str] | None,
        Option(
            metavar="NAME",
            help="`scoring`, `pictures` or `gpu`, the most urgent first. By default the first two.",
        ),
    ] = None,
    supervised: Annotated[bool, Option(hidden=True)] = False,
    log_level: Annotated[int, Option(hidden=True)] = logging.INFO,
) -> None:
    """Run queued jobs, one at a time. Run as many as you like."""
    with configured_site(log_level=log_level) as site:
        from roadboard_worker.process.parent_watch import when_parent_ends
        from roadboard_worker.worker import run_worker

        if supervised:
            when_parent_ends(lambda: os.kill(os.getpid(), signal.SIGTERM))
        raise typer.Exit(run_worker(site, queue))


def demo(port: Port = 8000, host: Host = "127.0.0.1") -> None:
    """Run a site with a synthetic challenge and some scored entries."""
    with configured_site(default_data_dir=Path("roadboard-demo"), log_level=logging.WARNING) as site:
        from roadboard_cli.demo.serve import run_demo

        run_demo(site, host, port)
