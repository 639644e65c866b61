"""The CPU time of ViP-DeepLab's post-processing against plain NumPy and SciPy, on a real frame's labels."""

import time
from collections.abc import Iterator
from contextlib import closing
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch.nn.functional import avg_pool2d

import roadboard
from benchmarks.vip_deeplab import FRAME, moment_of
from roadboard.dataset.truth import Truth
from roadboard_models.interface import finished
from roadboard_models.preprocessing import enlarged, resized_labels
from roadboard_models.vip_deeplab.panorama import Camera, overlaps_of
from roadboard_models.vip_deeplab.post_processing import PostProcessing
from roadboard_models.vip_deeplab.targets import centre_spread, targets_of
from roadboard_models.vip_deeplab.tracking import View
from tests.support.ideal_tracks import ideal_classes
from tests.support.plain_tracking import PlainTracks, with_full_offsets

_WIDTH, _MOMENTS, _SHIFT = 1920, 5, 12


def outputs(labels: NDArray[Any], noise: float) -> Iterator[View]:
    """Maps at the network's stride, of labels that move to the side. `noise` is the offsets', in pixels."""
    generator, earlier = np.random.default_rng(0), None
    for moment in range(_MOMENTS):
        moved = np.roll(labels, moment * _SHIFT, axis=1)
        own, later = (targets_of(moved, centre_spread(_WIDTH), centres) for centres in (None, earlier))
        heatmap, offsets, back = (
            avg_pool2d(torch.from_numpy(each), 4).numpy()
            for each in (own.heatmap[None], own.offsets, later.offsets)
        )
        for each, deviation in ((heatmap, noise / 100), (offsets, noise), (back, noise)):
            each += generator.normal(0, deviation, each.shape)
        yield View(
            ideal_classes(moved), enlarged(torch.from_numpy(heatmap[0]), moved.shape).numpy(), offsets, back
        )
        earlier = own.centres


def compare(truth: Truth, noise: float) -> None:
    moment, labels = moment_of(truth, _WIDTH)
    overlaps = overlaps_of({name: Camera.of(input_frame) for name, input_frame in moment.items()})
    plain, seconds, differing = PlainTracks(), [], 0
    with closing(PostProcessing()) as post_processing:
        for own in zip(*(outputs(each, noise) for each in labels.values()), strict=True):
            views = dict(zip(moment, own, strict=True))
            full = {name: with_full_offsets(view) for name, view in views.items()}
            arriving = {
                name: tuple(partial(np.asarray, part) for part in view) for name, view in views.items()
            }
            started = time.process_time()
            expected = [
                resized_labels(image, (moment[name].frame.height, moment[name].frame.width))
                for name, images in plain.step(full, overlaps).items()
                for image in images
            ]
            between = time.process_time()
            found = [image for each in post_processing.start(moment, arriving) for image in finished(each)]
            seconds.append((between - started, time.process_time() - between))
            differing += sum(int((a != b).sum()) for a, b in zip(expected, found, strict=True))
    # The first two moments load the kernels.
    theirs, ours = np.mean(seconds[2:], axis=0)
    print(f"Noise of {noise} pixels: {ours:.3f} s against {theirs:.3f} s for five cameras,", end=" ")
    print(f"{theirs / ours:.1f} times as fast. {differing} classes and ids differ.")


def main() -> None:
    with TemporaryDirectory() as name:
        truth = roadboard.import_labels("waymo", FRAME, Path(name, "frame"), images=FRAME)
        for noise in (0, 3):
            compare(truth, noise)


if __name__ == "__main__":
    main()
