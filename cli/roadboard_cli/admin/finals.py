"""The final ranking, and the decisions that bear on it."""

import sys
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Argument, Option

from roadboard import RoadboardError
from roadboard_cli.admin.common import (
    AsJson,
    EntryOption,
    Slug,
    SplitPath,
    TeamOption,
    context_and_split,
    organizer_context,
    print_json,
    print_rows,
    slug_and_name,
)
from roadboard_cli.admin.previews import previewed

if TYPE_CHECKING:
    from roadboard.metrics.metric import Metric
    from roadboard_server.organizing.amendments import AmendmentPreview
    from roadboard_server.organizing.final_previews import FinalPreview

app = typer.Typer()

SubmissionId = Annotated[str, Argument(metavar="ID", help="The submission's id.")]
Note = Annotated[
    str, Option(metavar="TEXT", help="For the public. It is required if this amends a final ranking.")
]
DryRun = Annotated[bool, Option("--dry-run", help="Print what would change, and change nothing.")]


@app.command()
@previewed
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
    dry_run: Annotated[
        bool, Option("--dry-run", help="Print the ranking that would result, and change nothing.")
    ] = False,
    digest: Annotated[
        str | None, Option(metavar="TEXT", help="That of a dry run. Refuse if the ranking has changed since.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Make the final ranking from each team's final submission, and end any freeze.

    The split must have closed, and have a final submission. Only an amendment changes it later.
    """
    slug, name = slug_and_name(path)
    with organizer_context(slug, changes=not dry_run) as context:
        from roadboard_server.organizing import finals
        from roadboard_server.organizing.final_previews import preview_final

        split = context.split(name)
        preview, metric = preview_final(context, split, award or []), split.live_ranking.metric
        if not dry_run:
            finals.finalize(context, split, award or [], despite_failures, digest)
    if as_json:
        return print_json(preview)
    _print_ranking(preview, metric)
    if not dry_run:
        return print(f"The ranking of {path} is final.")
    print_rows(["Cannot finalize yet", blocker] for blocker in preview.blockers)
    if preview.failures:
        print(f"Submissions that failed on our side or were stopped: {preview.failures}.")
    return print(f"Nothing has changed. To finalize only this ranking, give --digest {preview.digest}.")


def _print_ranking(preview: "FinalPreview", metric: "Metric") -> None:
    print_rows([["Rank", "Team", "Method", metric.label, "Submission", "Why", "Award"]])
    print_rows(
        [
            each.rank or "-",
            each.team,
            each.method,
            metric.format(each.score),
            each.submission_id,
            each.why,
            each.award or "",
        ]
        for each in preview.entries
    )
    print_rows(["Left out", each.team, " ".join(each.reasons)] for each in preview.left_out)
    print_rows([sentence] for sentence in preview.unawarded)


@app.command("award")
@previewed
def set_award(
    slug: Slug,
    submission_id: SubmissionId,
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
@previewed
def disqualify(
    slug: Slug,
    reason: Annotated[
        str, Option(metavar="TEXT", help="Why. The team can read this, but the public cannot.")
    ],
    team: TeamOption = None,
    entry: EntryOption = None,
    note: Note = "",
    dry_run: DryRun = False,
) -> None:
    """Take one submission, or all of a team's submissions, off the leaderboards.

    A disqualified team can neither submit nor change its name or members. A final ranking that has the
    submission is amended.
    """
    _set_disqualified(slug, team, entry, reason, note, dry_run)


@app.command()
@previewed
def reinstate(
    slug: Slug, team: TeamOption = None, entry: EntryOption = None, note: Note = "", dry_run: DryRun = False
) -> None:
    """Undo the disqualification of a team or of one submission."""
    _set_disqualified(slug, team, entry, None, note, dry_run)


@app.command()
def verify(
    slug: Slug,
    submission_id: SubmissionId,
    undo: Annotated[bool, Option("--undo", help="Take the mark away.")] = False,
) -> None:
    """Mark a submission as verified, until its team changes the link to its report or its code."""
    with organizer_context(slug) as context:
        from roadboard_server.organizing import moderation

        moderation.set_verified(context, context.submission(submission_id), not undo)


def _set_disqualified(
    slug: str, team: str | None, entry: str | None, reason: str | None, note: str, dry_run: bool
) -> None:
    if bool(team) == bool(entry):
        raise RoadboardError("Give either --team or --entry.")
    with organizer_context(slug) as context:
        from roadboard_server.organizing import moderation
        from roadboard_server.organizing.amendments import preview_amendments, subject_of
        from roadboard_server.teams.models import Team

        subject = subject_of(context, team, entry)
        previews = preview_amendments(context, subject, reason is not None)
        if dry_run:  # It ends with the transaction, and needs no note.
            note = note or "A dry run."
            for preview in previews:
                _print_amendment(preview)
        if isinstance(subject, Team):
            moderation.set_team_disqualified(context, subject, reason, note)
        else:
            moderation.set_entry_disqualified(context, subject, reason, note)
    for preview in previews:
        _print_amendment(preview)


def _print_amendment(preview: "AmendmentPreview") -> None:
    def standing(is_in: bool, rank: int | None, award: str | None) -> str:
        return f"{rank or '-'} {award or ''}".strip() if is_in else "out"

    print_rows([[f"The final ranking of {preview.split}:"], ["Team", "Method", "Before", "After"]])
    print_rows(
        [
            each.team,
            each.method,
            standing(each.was_in, each.rank_before, each.award_before),
            standing(each.is_in, each.rank, each.award),
        ]
        for each in preview.entries
    )
    print_rows([sentence] for sentence in preview.unawarded)
