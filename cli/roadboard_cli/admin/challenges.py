"""A challenge's file, and its splits' ground truth and freezes."""

import sys
import time
from itertools import compress
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from roadboard import RoadboardError
from roadboard_cli.admin.common import (
    AsJson,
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

RevealLabels = Annotated[
    bool, Option("--reveal-labels", help="Confirm a change that makes hidden ground truth public.")
]


@app.command()
@previewed
def apply(
    file: Annotated[Path, Argument(metavar="CHALLENGE.toml", help="The challenge file.")],
    rescore: Annotated[
        bool, Option("--rescore", help="If a split's ground truth has changed, rescore its submissions.")
    ] = False,
    minor_edit: Annotated[
        bool, Option("--minor-edit", help="Do not make members accept the changed rules again.")
    ] = False,
    reveal_labels: RevealLabels = False,
) -> None:
    """Create or update a challenge from its challenge file, and publish it. It is safe to repeat."""
    with configured_site() as site:
        from roadboard_server.challenges.schedule import phase_of
        from roadboard_server.organizing.config_sync import apply_challenge
        from roadboard_server.times import utc_now

        applied = apply_challenge(
            site, file, may_rescore=rescore, may_reveal=reveal_labels, is_minor_edit=minor_edit
        )
    challenge = applied.challenge
    print(f"{'Created' if applied.created else 'Updated'} {challenge.title}")
    print(f"  Organizers: {', '.join(applied.organizers) or 'none yet; see add-user --organizer'}")
    if challenge.is_archived:
        print("  It stays archived.")
    for note in applied.notes:
        print(f"  {note}")
    for split in challenge.splits:
        rule = split.settings.effective_quota
        quota = f"{rule.submissions} per {rule.days} days" if rule else "no quota"
        quota += f", {rule.total} in all" if rule and rule.total else ""
        facts = f"{split.truth.frame_count:,} images, {split.settings.labels} ground truth, {quota}"
        facts += ", a private part" * split.has_private_part
        rescoring = ", being rescored" if split.next_truth_id else ""
        print(f"  {split.path}: {facts}, {phase_of(split, utc_now())}{rescoring}")


@app.command()
@previewed
def rescore(
    path: SplitPath,
    truth: Annotated[
        Path | None,
        Argument(metavar="[DIR]", help="The corrected ground truth, as prepared by `roadboard import`."),
    ] = None,
    wait: Annotated[bool, Option("--wait", help="Wait until the leaderboard has switched.")] = False,
    retry: Annotated[bool, Option("--retry", help="Score the failed submissions again.")] = False,
    skip_failed: Annotated[
        bool, Option("--skip-failed", help="Leave the failed submissions unranked.")
    ] = False,
    abandon: Annotated[
        bool, Option("--abandon", help="Stop the rescoring, and keep the old ground truth.")
    ] = False,
    reveal_labels: RevealLabels = False,
) -> None:
    """Replace a split's ground truth and rescore its submissions, or show a rescoring's progress.

    The leaderboard switches to the new scores once all are ready. Submissions that fail through a fault of
    the site hold that up, until you give `--retry`, `--skip-failed` or `--abandon`.
    """
    slug, name = slug_and_name(path)
    with configured_site() as site:
        from roadboard.api.arguments import existing
        from roadboard_cli.display import progress_bar
        from roadboard_server.challenges.audit import SystemActor
        from roadboard_server.jobs.models import SCORING_QUEUE
        from roadboard_server.jobs.presence import has_worker
        from roadboard_server.organizing.context import organizer_read
        from roadboard_server.organizing.label_guard import remarks_on
        from roadboard_server.organizing.transactions import organizer_write
        from roadboard_server.organizing.truth_updates import RescoreAction, set_truth, steer_rescoring
        from roadboard_server.submissions.rescoring import progress_of

        steps = list(compress(RescoreAction, (retry, skip_failed, abandon)))
        with organizer_read(site, SystemActor.HOST, slug) as context:
            context.split(name)  # Ground truth for an unknown name would make a split.
        if steps and not truth:
            with organizer_write(site, SystemActor.HOST, slug) as context:
                for how in steps:
                    steer_rescoring(context, context.split(name), how)
        if truth:
            source = existing(truth)
            set_truth(site, SystemActor.HOST, slug, name, source, may_reveal=reveal_labels, first=steps)
            with organizer_read(site, SystemActor.HOST, slug) as context:
                for remark in remarks_on(context, context.split(name)):
                    print(remark, file=sys.stderr)
        with site.db.read() as session:
            if wait and not has_worker(session, SCORING_QUEUE):
                print("No worker is running. The rescoring waits for one.", file=sys.stderr)
        with progress_bar("Rescoring") as show:
            while True:
                with organizer_read(site, SystemActor.HOST, slug) as context:
                    progress, in_force = (
                        progress_of(context.session, context.split(name)),
                        context.split(name).truth.hash,
                    )
                if progress is None or not wait or progress.done + progress.failed == progress.total:
                    break
                show(progress.done / progress.total)
                time.sleep(0.5)
    if progress is None:
        print(f"The leaderboard shows scores for the ground truth {in_force}.")
        return
    print(
        f"Rescored {progress.done} of {progress.total} submissions; {progress.unfit} no longer fit the "
        "frames."
    )
    if progress.failed:
        raise RoadboardError(
            f"{progress.failed} failed on our side. Go on with --retry, --skip-failed or --abandon."
        )


@app.command("private-part")
def private_part(
    path: SplitPath,
    scores: Annotated[
        bool, Option("--scores", help="Print each submission's private and public score instead.")
    ] = False,
    as_json: AsJson = False,
) -> None:
    """Print a split's private sequences, as a `--frames` file has them. The challenge file chooses them."""
    slug, name = slug_and_name(path)
    with organizer_context(slug, changes=False) as context:
        from roadboard_server.organizing.private_parts import overview_of

        part = overview_of(context, context.split(name))
    if not part.private:
        raise RoadboardError(f"{path} has no private part.")
    if as_json:
        print_json(part)
    elif scores:
        print_rows(
            (each.submission_id, each.team or "baseline", each.method, each.private_score, each.public_score)
            for each in part.scores
        )
    else:
        print_rows([unit] for unit in part.private)


@app.command()
@previewed
def freeze(
    path: SplitPath,
    at: Annotated[
        str | None,
        Option(
            metavar="TIME",
            help="When the freeze starts, with a time zone, as in `2027-05-24T00:00:00Z`. By default now.",
        ),
    ] = None,
) -> None:
    """Freeze a leaderboard, so that the public keeps seeing it as it was at that time.

    Teams can still submit, and see their own results.
    """
    with context_and_split(path) as (context, split):
        from roadboard_server.challenges.config import zoned_time
        from roadboard_server.organizing import finals
        from roadboard_server.times import readable_time

        try:
            moment = None if at is None else zoned_time(at)
        except ValueError as error:
            raise RoadboardError(f"--at: {error}") from None
        frozen_at = finals.freeze(context, split, moment)
    print(f"The leaderboard freezes at {readable_time(frozen_at)}.")


@app.command()
@previewed
def reveal(path: SplitPath) -> None:
    """End a leaderboard's freeze, or cancel one that has not started."""
    with context_and_split(path) as (context, split):
        from roadboard_server.organizing import finals

        finals.reveal(context, split)
