"""What is going on in a challenge."""

from typing import Annotated

import typer
from typer import Argument

from roadboard.util.problems import printable
from roadboard_cli.admin.common import AsJson, Slug, organizer_context, print_json, print_rows
from roadboard_cli.site_loader import configured_site

app = typer.Typer()


@app.command()
def overview(slug: Slug, as_json: AsJson = False) -> None:
    """Show what waits for a challenge's organizers, the teams' activity, and the queue."""
    with organizer_context(slug, changes=False) as context:
        from roadboard_server.dashboard import dashboard_of
        from roadboard_server.text import counted
        from roadboard_server.times import readable_time

        board, title = dashboard_of(context), context.challenge.title
    if as_json:
        return print_json(board)
    activity, queue, link = board.activity, board.queue, context.site.settings.link
    waiting = [f"  {task.text}: {task.command or link(task.path)}" for task in board.waiting]
    since = f", the oldest since {readable_time(queue.waiting_since)}" if queue.waiting_since else ""
    lines = [
        f"{title} ({board.state})",
        "Waiting for you:" if waiting else "Nothing is waiting for you.",
        *waiting,
        f"Teams: {activity.teams:,}, with {counted(activity.members, 'member')}. "
        f"Have submitted: {activity.submitting_teams:,}",
        f"Submissions: {activity.submissions:,}, of which {activity.failed_submissions:,} failed. "
        f"By day, up to today: {' '.join(map(str, activity.by_day.values()))}",
        *(
            f"  {readable_time(each.submitted_at)}  {each.method or 'Unnamed'} "
            f"by {each.team or 'the organizers'} on {each.split}: {each.state}"
            for each in activity.latest
        ),
        f"Jobs: {queue.running:,} running, {queue.failed:,} failed, {queue.queued:,} queued{since}",
        f"Workers: {queue.workers:,}",
    ]
    return print(*(printable(line, 2000) for line in lines), sep="\n")


@app.command()
def audit(
    slug: Annotated[
        str | None,
        Argument(
            metavar="[CHALLENGE]",
            help="The challenge's slug. Without it, the events that belong to no challenge are printed.",
        ),
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Print the audit log."""
    with configured_site() as site, site.db.read() as session:
        from roadboard_server.challenges.queries import get_challenge
        from roadboard_server.organizing.audit_log import events_of
        from roadboard_server.times import readable_time

        events = events_of(session, get_challenge(session, slug) if slug else None)[::-1]
    if as_json:
        print_json(events)
        return
    for event in events:
        links = (site.settings.link(path) for each in event.subjects for path in each.paths[:1])
        print_rows([(readable_time(event.at), event.actor, event.action, event.text, " ".join(links))])
