"""The site as a whole."""

import signal
import sys
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from roadboard import RoadboardError
from roadboard.limits import readable_size
from roadboard_cli.admin.common import AsJson, Slug, organizer_context, print_json, print_rows
from roadboard_cli.admin.previews import previewed
from roadboard_cli.site_loader import configured_settings, configured_site

app = typer.Typer()

Folder = Annotated[Path, Argument(metavar="DIR", help="The backup's folder.")]


@app.command()
def migrate() -> None:
    """Create or migrate the database, check that the file store belongs to it, and exit."""
    with configured_site():
        print("The database is up to date.")


@app.command()
def backup(out: Folder) -> None:
    """Back up a site that runs on one machine into a new folder. The site can keep running."""
    settings = configured_settings()
    from roadboard_server.operations.backups import back_up
    from roadboard_server.startup import DATABASE_FILE

    # A scheduled job with the wrong folder would otherwise back up a new, empty site every night.
    if not (settings.database_url or (settings.data_dir / DATABASE_FILE).exists()):
        raise RoadboardError(f"There is no site in {settings.data_dir}. Set ROADBOARD_DATA_DIR.")
    _unwind_on_sigterm()
    with configured_site() as site:
        missing = back_up(site, out)
    print(f"Backed up to {out}. It holds hidden ground truth and e-mail addresses.")
    if missing:
        sys.exit(f"Missing or damaged in the site itself: {len(missing):,} files, such as {missing[0]}.")


@app.command()
def restore(backup: Folder) -> None:
    """Check a backup, and restore it into an empty site, on one machine or a cluster."""
    settings = configured_settings()
    from roadboard_server.operations import backups

    _unwind_on_sigterm()
    backups.restore(backup, settings)
    print(f"Restored to {'the database and the store' if settings.database_url else settings.data_dir}")


@app.command()
def clean_up(
    dry_run: Annotated[bool, Option("--dry-run", help="List the files, but do not delete them.")] = False,
) -> None:
    """Delete the stored files that are over a day old and that nothing refers to."""
    with configured_site() as site:
        from roadboard_server.operations import cleanup

        blobs = list(cleanup.clean_up(site, dry_run))
    print_rows((blob.key, blob.size) for blob in blobs)
    size = readable_size(sum(blob.size for blob in blobs))
    print(f"{'Would delete' if dry_run else 'Deleted'} {len(blobs):,} files, {size}.")


@app.command()
@previewed
def jobs(
    slug: Slug,
    retry: Annotated[
        list[int] | None,
        Option(
            metavar="ID",
            min=1,
            max=2**31 - 1,
            help="Retry this failed job, or this cancelled job of a submission.",
        ),
    ] = None,
    cancel: Annotated[
        list[int] | None,
        Option(metavar="ID", min=1, max=2**31 - 1, help="Cancel this queued or running job."),
    ] = None,
    as_json: AsJson = False,
) -> None:
    """List the workers, and a challenge's failed, running, queued and cancelled jobs."""
    with organizer_context(slug, changes=bool(retry or cancel)) as context:
        from roadboard_server.organizing import jobs

        for job_id in cancel or ():
            jobs.cancel(context, job_id)
        for job_id in retry or ():
            jobs.retry(context, job_id)
        work = jobs.work_of(context)
    if as_json:
        return print_json(work)
    for command in work.missing_workers:
        print(f"Jobs are waiting for a worker. Start one with: {command}", file=sys.stderr)
    print_rows(
        ("worker", each.name, ",".join(each.queues), "busy" if each.is_busy else "idle")
        for each in work.workers
    )
    return print_rows(
        (
            job.id,
            job.kind,
            job.state,
            job.submission_id or "",
            (job.last_failure or "").rstrip().rpartition("\n")[2],
            job.subject.words,
        )
        for job in work.jobs
    )


@app.command()
@previewed
def baselines(
    slug: Slug,
    remove: Annotated[
        list[int] | None,
        Option(
            metavar="ID", min=1, max=2**31 - 1, help="Stop this run, or take its result off the leaderboard."
        ),
    ] = None,
    as_json: AsJson = False,
) -> None:
    """List a challenge's baselines, which are its runs of reference models."""
    with organizer_context(slug, changes=bool(remove)) as context:
        from roadboard_server.organizing import baselines

        for run_id in remove or ():
            baselines.remove(context, run_id)
        found = baselines.baselines_of(context)
    if as_json:
        return print_json(found)
    return print_rows(
        (run.id, run.split, run.method, run.state, (run.error or "").rstrip().rpartition("\n")[2])
        for run in found.runs
    )


def _unwind_on_sigterm() -> None:
    """So that a partial copy is removed."""
    signal.signal(signal.SIGTERM, signal.default_int_handler)
