"""Teams and their entries."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from roadboard_cli.admin.common import (
    AsJson,
    Email,
    EntryOption,
    Slug,
    SplitPath,
    context_and_split,
    organizer_context,
    print_json,
    print_rows,
    slug_and_name,
)
from roadboard_cli.admin.previews import previewed
from roadboard_cli.site_loader import configured_site

app = typer.Typer()

TeamName = Annotated[str, Argument(metavar="TEAM", help="The team's name.")]
AuditNote = Annotated[str, Option(metavar="TEXT", help="A note for the audit log.")]


@app.command()
def teams(
    slug: Slug,
    search: Annotated[
        str, Option(metavar="WORDS", help="Only teams with these words in their name or a member's address.")
    ] = "",
    as_json: AsJson = False,
) -> None:
    """List a challenge's teams, their members and their use of each quota."""
    with organizer_context(slug, changes=False) as context:
        from roadboard_server.organizing.team_overviews import find_teams, team_overviews

        overviews = team_overviews(context, find_teams(context, search))
    if as_json:
        return print_json(overviews)
    return print_rows(
        [
            team.name,
            "disqualified"
            if team.disqualified_for
            else "awaits approval"
            if team.awaits_approval
            else "unranked"
            if team.saw_labels_at
            else "active",
            " ".join(member.email for member in team.members),
            *(
                f"{name}: {use.submissions} sent"
                + f", {use.quota.remaining} left" * (use.quota.remaining is not None)
                for name, use in team.splits.items()
            ),
        ]
        for team in overviews
    )


@app.command()
def approve_team(slug: Slug, team: TeamName) -> None:
    """Let a team submit, in a challenge that has `approve_teams` on."""
    with organizer_context(slug) as context:
        from roadboard_server.organizing import moderation

        moderation.approve_team(context, context.team(team))


@app.command()
@previewed
def reject_team(
    slug: Slug,
    team: TeamName,
    reason: Annotated[str, Option(metavar="TEXT", help="Why. The team's members can read this.")] = "",
) -> None:
    """Dissolve a team that waits for approval. Its members can start or join another."""
    with organizer_context(slug) as context:
        from roadboard_server.organizing import moderation

        moderation.reject_team(context, context.team(team), reason)


@app.command()
@previewed
def remove_member(slug: Slug, team: TeamName, email: Email) -> None:
    """Remove a member from a team. This also works after the challenge has closed."""
    with organizer_context(slug) as context:
        from roadboard_server.organizing import moderation

        moderation.remove_member(context, context.team(team), email)


@app.command()
def grant_slot(path: SplitPath, team: TeamName, reason: AuditNote = "") -> None:
    """Grant a team one submission beyond its quota."""
    with context_and_split(path) as (context, split):
        from roadboard_server.organizing import moderation

        moderation.grant_slot(context, context.team(team), split, reason)


@app.command()
def revoke_slot(path: SplitPath, team: TeamName, reason: AuditNote = "") -> None:
    """Take back one extra submission that a team has not used."""
    with context_and_split(path) as (context, split):
        from roadboard_server.organizing import moderation

        moderation.revoke_slot(context, context.team(team), split, reason)


@app.command()
def download(
    path: Annotated[
        str,
        Argument(
            metavar="CHALLENGE[/SPLIT]",
            help="With `--entry`, the challenge's slug. Otherwise its slug and a split, such as `pvps/test`.",
        ),
    ],
    entry: EntryOption = None,
    out: Annotated[Path, Option(metavar="PATH", help="A new file, or a folder to put the file in.")] = Path(),
) -> None:
    """Download a tar of all finalists' files on a split, or one submitted file with `--entry`.

    Before the ranking is final, the finalists are those who would be in it now.
    """
    slug, name = (path.partition("/")[0], "") if entry else slug_and_name(path)
    with configured_site() as site:
        from roadboard.util.saving import save_download
        from roadboard_server.challenges.audit import SystemActor
        from roadboard_server.organizing.downloads import finalists_files, submitted_file
        from roadboard_server.organizing.transactions import organizer_write

        # The transaction ends first, since uploads would wait for it.
        with organizer_write(site, SystemActor.HOST, slug) as context:
            if entry:
                found = submitted_file(context, context.submission(entry))
            else:
                found = finalists_files(context, context.split(name))
        print(f"Saved {save_download(found.blocks, out, found.name)}")


@app.command()
def identical_files(slug: Slug, as_json: AsJson = False) -> None:
    """List the files that more than one team has submitted.

    Files are compared by their SHA-256, and failed submissions are included.
    """
    with organizer_context(slug, changes=False) as context:
        from roadboard_server.organizing.overview import same_files

        files = same_files(context)
    if as_json:
        return print_json(files)
    return print_rows(
        (file.sha256, entry.id, entry.split, entry.team, entry.state)
        for file in files
        for entry in file.submissions
    )


@app.command()
def overlaps(slug: Slug, as_json: AsJson = False) -> None:
    """List the teams that have had a member in common, or have uploaded from the same network address."""
    with organizer_context(slug, changes=False) as context:
        from roadboard_server.organizing.overlaps import overlaps_of

        found = overlaps_of(context)
    if as_json:
        return print_json(found)
    print_rows(
        ["member", *(f"{stay.team} ({stay.email}{', left' * bool(stay.left_at)})" for stay in member.teams)]
        for member in found.members
    )
    print_rows(["organizer", f"{stay.team} ({stay.email}, left)"] for stay in found.organizers)
    return print_rows(["network", *(each.team for each in network.teams)] for network in found.networks)


@app.command()
@previewed
def clear_mark(
    slug: Slug,
    team: TeamName,
    reason: Annotated[str, Option(metavar="TEXT", help="Why. The team can read this.")],
) -> None:
    """Rank a team again after one of its members was made an organizer by mistake.

    Use it only if that member did not take the hidden ground truth.
    """
    with organizer_context(slug) as context:
        from roadboard_server.organizing import moderation

        moderation.clear_mark(context, context.team(team), reason)
