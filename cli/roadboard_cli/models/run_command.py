"""`roadboard models run`."""

import inspect
import sys
import time
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from roadboard import RoadboardError
from roadboard.model_catalog import RUN_OPTIONS, RunSettings, model_named
from roadboard_cli.admin.common import slug_and_name
from roadboard_cli.models.options import DeviceOption
from roadboard_cli.site_loader import configured_site
from roadboard_worker.extras import require_models_extra

_POLL_SECONDS = 0.5


def _with_run_options(command: Callable[..., None]) -> Callable[..., None]:
    """Typer reads a command's options from its signature."""
    *own, _ = inspect.signature(command).parameters.values()
    added = [
        inspect.Parameter(
            name,
            inspect.Parameter.KEYWORD_ONLY,
            default=None,
            annotation=Annotated[option.type, Option(metavar=option.metavar, help=option.help)],
        )
        for name, option in RUN_OPTIONS.items()
    ]
    vars(command)["__signature__"] = inspect.Signature([*own, *added])
    return command


@_with_run_options
def run(
    model: Annotated[str, Argument(metavar="MODEL", help="A model's name, from `roadboard models list`.")],
    split: Annotated[
        str,
        Argument(
            metavar="SPLIT",
            help="A folder written by `roadboard import --images`. With `--queue`, give `CHALLENGE/SPLIT` "
            "instead.",
        ),
    ],
    out: Annotated[
        Path | None, Option(metavar="FILE", help="Run the model here, and write the submission to this file.")
    ] = None,
    queue: Annotated[bool, Option("--queue", help="Run the model on a worker, as a baseline.")] = False,
    wait: Annotated[
        bool, Option("--wait", help="With `--queue`: wait for the scores, and print them.")
    ] = False,
    method: Annotated[
        str | None, Option(metavar="NAME", help="The name on the leaderboard. By default the model's name.")
    ] = None,
    device: DeviceOption = None,
    **options: Any,
) -> None:
    """Run a reference model on a split's images, to make a submission.

    With `--out`, it runs on this machine, which needs the `models` extra. With `--queue`, it runs on one of
    the site's workers and becomes a baseline on the leaderboard. That needs the `server` extra and the site's
    settings.

    A run that was cut off goes on after its last whole sequence when you give the same command again.
    """
    settings = RunSettings(model, **options)
    settings.require_fit(model_named(model).track)
    if queue == (out is not None):
        raise RoadboardError("Give --out FILE to run it here, or --queue to run it on a worker.")
    if (device and queue) or (wait and not queue):
        raise RoadboardError(
            "--device goes with --out, and --wait with --queue. A worker has ROADBOARD_MODEL_DEVICE instead."
        )
    if out:
        _run_here(settings, Path(split), out, method, device)
    else:
        _queue(
            replace(settings, weights=_absolute(settings.weights), classifier=_absolute(settings.classifier)),
            split,
            method,
            wait,
        )


def _run_here(settings: RunSettings, folder: Path, out: Path, method: str | None, device: str | None) -> None:
    from roadboard.dataset.images import Images
    from roadboard.dataset.truth import Truth, are_stills
    from roadboard.limits import readable_size
    from roadboard_cli.display import progress_bar

    if not folder.is_dir():
        raise RoadboardError(
            f"There is no folder {folder}. For a split of the site, give --queue, not --out."
        )
    images = Images(folder)
    settings.require_fit(images.track)
    if out.is_dir() or not out.parent.is_dir():
        raise RoadboardError(f"{out} must name a file in a folder that exists.")
    require_models_extra("This command")
    from roadboard_models.devices import Device
    from roadboard_models.inference import Resuming, run_model
    from roadboard_models.registry import ModelContext
    from roadboard_models.unfinished import partial_of

    model_context, stills = ModelContext(Device.named(device)), are_stills(Truth(folder).settings)
    print(f"Running {settings.model} on {model_context.device}", flush=True)
    resuming = Resuming(tell=lambda words: print(words, flush=True))
    try:
        with progress_bar("Predicting") as progress:
            done = run_model(
                settings, images, images.frames, out, model_context, method, progress, None, stills, resuming
            )
    finally:
        if (kept := partial_of(out)).exists():
            print(
                f"The finished sequences are in {kept}. The same command goes on from there.", file=sys.stderr
            )
    print(
        f"Wrote {done.method} for {len(images.frames):,} images to {out}: {readable_size(out.stat().st_size)}"
    )
    for used in done.provenance.weights:
        print(f"  Weights: {used.name}, SHA-256 {used.sha256}")
    for name, value in done.provenance.configuration.items():
        print(f"  {name}: {value}")


def _absolute(source: str | None) -> str | None:
    """A worker does not share this command's working folder."""
    return str(Path(source).resolve()) if source and Path(source).exists() else source


def _queue(settings: RunSettings, path: str, method: str | None, wait: bool) -> None:
    slug, name = slug_and_name(path)
    with configured_site() as site:
        from roadboard_cli.display import progress_bar
        from roadboard_server.challenges.audit import SystemActor
        from roadboard_server.jobs.models import GPU_QUEUE
        from roadboard_server.jobs.presence import has_worker
        from roadboard_server.organizing import baselines
        from roadboard_server.organizing.context import organizer_read
        from roadboard_server.organizing.transactions import organizer_write

        with organizer_write(site, SystemActor.HOST, slug) as context:
            run = baselines.start(context, context.split(name), settings, method)
            ranking, is_taken = context.split(name).ranking, has_worker(context.session, GPU_QUEUE)
        print(f"Queued as job {run.id}.", flush=True)
        if not is_taken:
            print(
                "No worker takes the gpu queue yet. On one machine, `roadboard serve` starts one if it has "
                "the models extra. Elsewhere, run `roadboard worker --queue gpu`.",
                file=sys.stderr,
            )
        if not wait:
            return
        with progress_bar("Predicting, then scoring") as show:
            while run.state in baselines.UNFINISHED:
                time.sleep(_POLL_SECONDS)
                with organizer_read(site, SystemActor.HOST, slug) as context:
                    device, run = run.device, baselines.info_of(context, run.id)
                if run.device not in (None, device):
                    print(f"Running {settings.model} on {run.device}", flush=True)
                show(run.progress)
    if run.state is baselines.RunState.REMOVED or run.metrics is None:
        raise RoadboardError(run.error or "It was removed.")
    print(f"{run.method} is scored: {site.settings.link(f'/submissions/{run.submission_id}')}")
    for metric in ranking.columns:
        print(f"  {metric.heading}: {metric.format(ranking.scores(run.metrics)[metric.name])}")
