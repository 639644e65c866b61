"""The final ranking, and the decisions that bear on it."""

import sys
from typing import Annotated

import typer
from typer import Argument, Option

from roadboard import RoadboardError
from roadboard_cli.admin.common import (
    EntryOption,
    Slug,
    SplitPath,
    TeamOption,
    context_and_split,
    organizer_context,
)

app = typer.Typer()


@app.command()
def finalize(
    path: SplitPath,
    award: Annotated[
        list[str] | None,
        Option(
            metavar="LABEL",
            help="An award's name. Repeat it for more awards, which are assigned in rank order.",
        ),
    ] = None,
    despite_failures: Annotated[
        bool,
        Option(
            "--despite-failures",
            help="Finalize even if some submissions failed through a fault of the site, and leave them out.",
        ),
    ] = False,
) -> None:
    """Make the final ranking from each team's final submission, and end any freeze.

    The split must have closed. This cannot be undone.
    """
    with context_and_split(path) as (context, split):
        from roadboard_server.organizing import finals

        finals.finalize(context, split, award or [], despite_failures)
    print(f"The ranking of {path} is final.")


@app.command("award")
def set_award(
    slug: Slug,
    submission_id: Annotated[str, Argument(metavar="ID", help="The submission's id.")],
    label: Annotated[
        str, Argument(metavar="LABEL", help="The award's name. An empty one removes the award.")
    ],
) -> None:
    """Give an award to a submission in a final ranking, or remove it."""
    with organizer_context(slug) as context:
        from roadboard_server.organizing import finals

        finals.set_award(context, context.submission(submission_id), label)


@app.command()
def contacts(path: SplitPath) -> None:
    """Print a final ranking as CSV, with a row for each team member's e-mail address."""
    with context_and_split(path) as (context, split):
        from roadboard_server.organizing import finals

        sys.stdout.buffer.write(finals.contacts_csv(context, split).encode())


@app.command()
def disqualify(
    slug: Slug,
    reason: Annotated[
        str, Option(metavar="TEXT", help="Why. The team can read this, but the public cannot.")
    ],
    team: TeamOption = None,
    entry: EntryOption = None,
) -> None:
    """Take one submission, or all of a team's submissions, off the leaderboards.

    A disqualified team can neither submit nor change its name or members.
    """
    _set_disqualified(slug, team, entry, reason)


@app.command()
def reinstate(slug: Slug, team: TeamOption = None, entry: EntryOption = None) -> None:
    """Undo the disqualification of a team or of one submission."""
    _set_disqualified(slug, team, entry, None)


def _set_disqualified(slug: str, team: str | None, entry: str | None, reason: str | None) -> None:
    with organizer_context(slug) as context:
        from roadboard_server.organizing import moderation

        if team and not entry:
            moderation.set_team_disqualified(context, context.team(team), reason)
        elif entry and not team:
            moderation.set_entry_disqualified(context, context.submission(entry), reason)
        else:
            raise RoadboardError("Give either --team or --entry.")
