"""`roadboard models train`."""

from __future__ import annotations

import os
import signal
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from roadboard import RoadboardError
from roadboard.util.parallel import Progress
from roadboard_cli.models.options import DeviceOption, Seed
from roadboard_models.training.recipes import RECIPES, recipe_for
from roadboard_worker.extras import require_models_extra

if TYPE_CHECKING:
    from roadboard_models.training.trainer import Step

_LOG_SECONDS = 30


def train(
    model: Annotated[str, Argument(metavar="MODEL", help=f"One of: {', '.join(RECIPES)}.")],
    data: Annotated[
        Path,
        Argument(
            metavar="DATA",
            exists=True,
            help="The training data: Cityscapes, Cityscapes-VPS, a folder of clips, or Waymo's files.",
        ),
    ],
    out: Annotated[
        Path,
        Option(
            metavar="DIR",
            help="The folder for the weights and checkpoints. The same command resumes from it.",
        ),
    ],
    encoder: Annotated[
        str | None,
        Option(
            metavar="SOURCE",
            help="A pretrained Swin, SAM 2 or ResNet encoder: a folder, or `OWNER/NAME` on the Hugging "
            "Face hub.",
        ),
    ] = None,
    init: Annotated[
        str | None, Option(metavar="SOURCE", help="A Mask2Former to start from, given in the same way.")
    ] = None,
    freeze_encoder: Annotated[bool, Option("--freeze-encoder", help="Do not train the encoder.")] = False,
    decoder_layers: Annotated[
        int | None,
        Option(metavar="N", min=1, help="The number of Mask2Former's decoder layers. By default 9."),
    ] = None,
    steps: Annotated[
        int | None, Option(metavar="N", min=1, help="How many steps to train for, in each stage.")
    ] = None,
    epochs: Annotated[
        int | None, Option(metavar="N", min=1, help="How many epochs to train for, instead of `--steps`.")
    ] = None,
    batch_size: Annotated[
        int | None, Option(metavar="N", min=1, help="How many clips make one step.")
    ] = None,
    at_once: Annotated[
        int | None,
        Option(
            metavar="N",
            min=1,
            help="How many clips of a batch go through the network together. By default as many as fit on "
            "a GPU, and 2 on a CPU.",
        ),
    ] = None,
    learning_rate: Annotated[
        float | None, Option(metavar="RATE", min=1e-12, max=1, help="AdamW's learning rate.")
    ] = None,
    weight_decay: Annotated[
        float | None, Option(metavar="RATE", min=0, max=1, help="AdamW's weight decay.")
    ] = None,
    width: Annotated[
        int | None, Option(metavar="PIXELS", min=32, max=8192, help="The width to which frames are scaled.")
    ] = None,
    crop: Annotated[
        tuple[int, int] | None,
        Option(metavar="WIDTH HEIGHT", help="Train on crops of this size, cut from frames at random scales."),
    ] = None,
    clip_length: Annotated[
        int | None, Option(metavar="N", min=1, help="How many frames a video model sees together.")
    ] = None,
    classes: Annotated[
        int | None,
        Option(
            metavar="N", min=2, max=254, help="The number of classes in a folder of clips. By default 19."
        ),
    ] = None,
    ignore: Annotated[
        list[int] | None,
        Option(metavar="CLASS", min=0, max=255, help="Treat this class as unlabelled. May be repeated."),
    ] = None,
    outliers: Annotated[
        Path | None,
        Option(
            metavar="PATH",
            exists=True,
            help="Objects to paste in for outlier exposure: COCO's instances JSON, ADE20K's folder, or a "
            "folder of images and masks.",
        ),
    ] = None,
    outlier_probability: Annotated[
        float | None,
        Option(metavar="P", min=0.001, max=1, help="The share of training images that get an outlier."),
    ] = None,
    seed: Seed = None,
    device: DeviceOption = None,
) -> None:
    """Train a reference model, or resume its training.

    Options that you leave out have the model's own defaults, which are its paper's where the paper gives
    them. To train on several GPUs, start it with `torchrun --standalone --nproc-per-node gpu --no-python`.
    """
    if crop and min(crop) < 32:
        raise RoadboardError("A crop's sides must be 32 pixels or more.")
    recipe = recipe_for(
        model,
        encoder=encoder,
        init=init,
        freeze_encoder=freeze_encoder or None,
        decoder_layers=decoder_layers,
        steps=steps,
        epochs=epochs,
        batch_size=batch_size,
        learning_rate=learning_rate,
        weight_decay=weight_decay,
        width=width,
        crop=crop,
        clip_length=clip_length,
        classes=classes,
        ignore=tuple(sorted(ignore)) if ignore else None,
        outliers=outliers and str(outliers),
        outlier_probability=outlier_probability,
        seed=seed,
    )
    require_models_extra("This command")
    from roadboard_models.devices import Device, explaining_memory
    from roadboard_models.registry import ModelContext
    from roadboard_models.training import trainer
    from roadboard_models.training.loop import MEMORY_OPTIONS
    from roadboard_models.training.ranks import FAULTS, joined

    # Of torchrun's processes on a machine, one speaks and gives the exit status for all.
    speaks = os.environ.get("LOCAL_RANK", "0") == "0"
    model_context = ModelContext(Device.named(device))
    # Outermost, since one process alone may run out of memory between passes. It must then speak and fail.
    with (
        explaining_memory(MEMORY_OPTIONS),
        joined(model_context.device) as ranks,
        suppress(*() if speaks else FAULTS),
    ):
        if speaks:
            processes = f", in {ranks.count} processes" * (ranks.count > 1)
            print(f"Training {model} on {model_context.device}{processes}", flush=True)
        with _following(speaks) as (goes_on, importing):
            has_finished = trainer.train(recipe, data, out, model_context, at_once, goes_on, importing, ranks)
    if speaks and not has_finished:
        sys.exit(f"Stopped, with a checkpoint in {out}. Give the same command to go on.")
    if speaks:
        print(f"The weights are in {out}")


@contextmanager
def _following(speaks: bool) -> Iterator[tuple[Callable[[Step], bool], Progress]]:
    """A bar on a terminal, and lines in a log. Once steps run, Ctrl-C and SIGTERM wait for one to end."""
    from rich.console import Console
    from rich.progress import Progress as Bars

    console, stop, logged_at = Console(stderr=True), threading.Event(), 0.0

    def ask_to_stop(number: int, frame: object) -> None:
        stop.set()
        signal.signal(number, signal.SIG_DFL)

    def goes_on(step: Step) -> bool:
        nonlocal logged_at
        if not logged_at:
            bars.reset(task, completed=step.done, total=step.total)
            for number in (signal.SIGINT, signal.SIGTERM):
                signal.signal(number, ask_to_stop)
        words = f"Step {step.done:,} of {step.total:,}, {step.stage}, loss {step.loss:.4g}"
        bars.update(task, description=words, completed=step.done)
        if not logged_at or time.monotonic() > logged_at + _LOG_SECONDS or step.done == step.total:
            logged_at = time.monotonic()
            if speaks and not console.is_terminal:
                print(words, file=sys.stderr, flush=True)
        return not stop.is_set()

    with Bars(console=console, disable=not (speaks and console.is_terminal)) as bars:
        task = bars.add_task("Preparing", total=1)
        yield goes_on, lambda fraction: bars.update(task, completed=fraction * 0.99)
