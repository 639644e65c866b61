"""A team's commands, which talk to a site."""

from __future__ import annotations

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer import Argument, Option

import roadboard
from roadboard.submission.visibility import Visibility
from roadboard.util.problems import printable
from roadboard_cli.local.options import Jobs, Resize

if TYPE_CHECKING:
    from roadboard.client.client import Report, UploadPlan

Split = Annotated[
    str,
    Argument(
        metavar="SPLIT",
        help="`CHALLENGE/SPLIT` on the site that you last logged in to, or the address of a leaderboard.",
    ),
]
Submission = Annotated[
    Path,
    Argument(
        metavar="SUBMISSION", help="The predictions: a file, a folder, or a tar, tar.gz or zip archive."
    ),
]


def check(
    split: Annotated[
        str,
        Argument(
            metavar="SPLIT",
            help="`CHALLENGE/SPLIT` on the site that you last logged in to, the address of a leaderboard, "
            "a saved frame list, one of Waymo's `2d_pvps_*_frames.txt`, or a folder of prepared "
            "ground truth.",
        ),
    ],
    submission: Submission,
    resize: Resize = False,
    jobs: Jobs = None,
) -> None:
    """Check that a submission is valid, on this machine, as the site would.

    It needs no ground truth and no account, and does not count against the quota. With one of Waymo's
    frame lists, it checks a file for Waymo's own server, and needs no site.
    """
    from roadboard.api.checking import is_waymo_list
    from roadboard.dataset.truth import MANIFEST
    from roadboard_cli.display import progress_bar

    is_for_waymo = "://" not in split and is_waymo_list(Path(split))
    is_local = is_for_waymo or Path(split).is_file() or Path(split, MANIFEST).exists()
    with progress_bar("Checking") as progress:
        frames = split if is_local else _client(split).frame_list(split)
        receipt = roadboard.check(frames, submission, resize=resize, jobs=jobs, progress=progress)
    _print_receipt(receipt)
    if not receipt.info.method and not is_for_waymo:
        print("It has no method name, so give one when you submit it.")


def submit(
    split: Split,
    submission: Submission,
    resize: Resize = False,
    method: Annotated[
        str | None,
        Option(metavar="NAME", help="The method's name on the leaderboard. By default the one in the file."),
    ] = None,
    visibility: Annotated[
        Visibility | None,
        Option(
            help="`public` shows it with your team's name, `anonymous` shows it without, and `private` "
            "keeps it off the leaderboard. By default `public`."
        ),
    ] = None,
    description: Annotated[
        str | None,
        Option(metavar="TEXT", help="A short description of the method. By default the one in the file."),
    ] = None,
    link: Annotated[
        str | None,
        Option(metavar="URL", help="A link to the method's paper or code. By default the one in the file."),
    ] = None,
    video: Annotated[
        bool | None,
        Option("--video/--no-video", help="Declare whether the method looks at more than one frame."),
    ] = None,
    outlier_exposure: Annotated[
        bool | None,
        Option(
            "--outlier-exposure/--no-outlier-exposure",
            help="Declare whether the method was trained on outliers.",
        ),
    ] = None,
    extra_data: Annotated[
        bool | None,
        Option("--extra-data/--no-extra-data", help="Declare whether the method was trained on extra data."),
    ] = None,
    wait: Annotated[
        bool,
        Option(
            "--wait",
            help="Wait for the scores, and print them with the rank. If scoring fails, exit with status 1.",
        ),
    ] = False,
    yes: Annotated[bool, Option("--yes", "-y", help="Do not ask before uploading.")] = False,
    jobs: Jobs = None,
) -> None:
    """Check a submission and upload it.

    It checks the file and its account name. It then shows how much of your quota is left, and which earlier
    submission this one would replace on the leaderboard. In a terminal, it asks before uploading. If the
    upload is cut off, the same command continues it.
    """
    from contextlib import ExitStack

    from roadboard_cli.display import progress_bar

    client = _client(split)
    details: dict[str, Any] = {
        "method": method,
        "visibility": visibility and str(visibility),
        "description": description,
        "link": link,
    }
    details |= {"uses_video": video, "uses_outlier_exposure": outlier_exposure, "uses_extra_data": extra_data}
    with ExitStack() as stack:
        with progress_bar("Checking") as progress:
            plan = stack.enter_context(
                client.plan(split, submission, resize=resize, jobs=jobs, progress=progress, **details)
            )
        _print_plan(plan)
        if sys.stdin.isatty() and sys.stdout.isatty() and not (yes or plan.repeats):
            typer.confirm("Submit it?", default=True, abort=True)
        with progress_bar("Uploading") as progress:
            submission_id = client.upload(plan, progress=progress)
    address = f"{client.url}/submissions/{printable(submission_id)}"
    print(f"{'Submitted earlier' if plan.repeats else 'Submitted'}: {address}", flush=True)
    if wait:
        _print_outcome(client, _wait(client, submission_id))


def download_truth(
    split: Split, out: Annotated[Path, Option(metavar="DIR", help="The folder to write it to.")]
) -> None:
    """Download a split's prepared ground truth for `roadboard score`, if its organizers share it."""
    truth = _client(split).download_truth(split, out)
    print(f"Saved the {printable(truth.track)} ground truth of {len(truth.frames):,} images in {out}")


def download_sample(
    split: Split,
    out: Annotated[Path, Option(metavar="PATH", help="A new file, or a folder to put the file in.")] = Path(),
) -> None:
    """Download a valid sample submission for a split, to see the format or to try the whole path."""
    print(f"Saved {_client(split).download_sample(split, out)}")


def download(
    submission: Annotated[
        str, Argument(metavar="ID", help="The submission's id, or the address of its page.")
    ],
    out: Annotated[Path, Option(metavar="PATH", help="A new file, or a folder to put the file in.")] = Path(),
) -> None:
    """Download a file that your team has submitted. Organizers can download any of their challenge's."""
    site, _, submission_id = submission.strip().rstrip("/").rpartition("/submissions/")
    print(f"Saved {roadboard.Client(site or None).download(submission_id, out)}")


def _client(split: str) -> roadboard.Client:
    from roadboard.client.client import split_address

    return roadboard.Client(
        split_address(split)[0], on_trouble=lambda message: print(message, file=sys.stderr)
    )


def _print_receipt(receipt: roadboard.Receipt) -> None:
    print(f"The file is valid, with all {receipt.frames:,} images.")
    if receipt.resize:
        print("Maps of another size than their frame are resized to it.")
    if receipt.ignored_frames:
        print(f"Images left out, since this split does not ask for them: {receipt.ignored_frames:,}")
    for warning in receipt.warnings:
        print(f"Warning: {warning}", file=sys.stderr)


def _print_plan(plan: UploadPlan) -> None:
    from roadboard.limits import readable_size

    _print_receipt(plan.receipt)
    lines = []
    if plan.repeats:
        lines += [
            f"Your team has already submitted this very file: {_entry(plan.repeats)}",
            "It does not count again, and stays as it is. On its page you can edit it, or make it final.",
        ]
    elif preview := plan.preview:
        quota = preview["quota"]
        lines += [
            f"Team: {preview['team']}",
            f"Method: {preview['method']} ({plan.details.get('visibility', 'public')})",
        ]
        lines += [
            "Submissions left: "
            + ("no quota" if quota["remaining"] is None else f"{quota['remaining']}, including this one")
        ]
        if quota.get("total"):
            lines += [
                f"Left of the total of {quota['total']}, which does not renew: {quota['total_remaining']}"
            ]
        lines += [f"Replaces: {_entry(preview['replaces']) if preview['replaces'] else 'nothing'}"]
        lines += [each["text"] for each in preview.get("consequences", ())]
        if preview["same_file"]:
            lines += [f"Your team has already submitted this very file: {_entry(preview['same_file'])}"]
    if plan.unfinished:
        lines += [f"Going on with an earlier upload, at {readable_size(plan.unfinished['offset'])}."]
    print(*map(printable, lines), sep="\n", flush=True)


def _entry(earlier: dict[str, Any]) -> str:
    minute = earlier["submitted_at"][:16].replace("T", " ")
    return f"{earlier['method'] or 'unnamed'} of {minute} UTC ({earlier['id']})"


def _wait(client: roadboard.Client, submission_id: str) -> Report:
    from roadboard_cli.display import progress_bar

    said = ""
    with progress_bar("Scoring") as progress:

        def show(report: Report) -> None:
            nonlocal said
            progress(report["progress"])
            queue = report["queue"]
            news = f"Number {queue['position']} in the queue." if queue["position"] else "Being scored."
            news += " No worker is running; it will be scored when one starts." * (not queue["has_worker"])
            if news != said:
                print(said := news, file=sys.stderr)

        return client.wait(submission_id, show)


def _print_outcome(client: roadboard.Client, report: Report) -> None:
    from roadboard.metrics.metric import Metric

    if report["state"] != "scored":
        reason = [printable(line, 2000) for line in (report["error"] or "It was cancelled.").splitlines()]
        raise roadboard.RoadboardError(
            "\n".join(
                reason if report.get("uses_slot") else [*reason, "It does not count against your quota."]
            )
        )
    splits = client.request("GET", f"/challenges/{report['challenge']}")["splits"]
    path = f"/challenges/{report['challenge']}/splits/{report['split']}/leaderboard?entry={report['id']}"
    listed = client.request("GET", path)["entries"]
    scores = (listed[0] if listed else report)["metrics"] or {}  # Only the board has a weighted score.
    lines = []
    split = next(split for split in splits if split["name"] == report["split"])
    for described in split["metrics"]:
        # A site may run another version. One that gives no format has only fractions.
        metric = Metric.fraction(**{key: described[key] for key in described.keys() & Metric.__annotations__})
        if metric.name in scores:
            lines.append((printable(metric.heading), metric.format(scores[metric.name])))
    if listed and listed[0]["rank"]:
        lines.append(("Rank", str(listed[0]["rank"])))
    width = max([27, *(len(heading) + 2 + len(figure) for heading, figure in lines)])
    for heading, figure in lines:
        print(heading + figure.rjust(width - len(heading)))
    if split.get("has_private_part"):
        print("These scores are of the public part. The private part decides the final ranking.")
