"""Panoptic scoring against Pillow's decoding alone of the same predictions, and its peak memory."""

import argparse
import io
from pathlib import Path

from PIL import Image

import roadboard
from benchmarks.measuring import machine, on_cores, peak_megabytes, per_item, ratio_of, seconds_for
from roadboard.submission.reader import ReadOptions, SubmissionReader
from roadboard.submission.shard_reader import ShardReader
from roadboard.tracks.panoptic.proto_codec import SHARD_FORMAT
from roadboard.util.parallel import no_progress, parallel_for_each


def sample_pngs(truth: roadboard.Truth, submission: Path, most: int) -> tuple[list[bytes], float]:
    """Predictions from all over the split, and how many times their pixels the whole split has."""
    count = min(most, len(truth.frames))
    chosen = {number * len(truth.frames) // count for number in range(count)}
    intake = SubmissionReader(submission, truth.frames, ReadOptions(1, no_progress, {}), bytes_per_pixel=3)
    frames = intake.read_members(ShardReader(SHARD_FORMAT, intake).claimed_frames)
    pngs = [frame.camera_segmentation_label.panoptic_label for number, frame in frames if number in chosen]
    pixels = [frame.height * frame.width for frame in truth.frames]
    return pngs, sum(pixels) / sum(pixels[number] for number in chosen)


def decode_with_pillow(pngs: list[bytes], jobs: int) -> None:
    parallel_for_each(iter(pngs), lambda: lambda png: Image.open(io.BytesIO(png)).load(), jobs)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("truth", type=Path, help="a folder written by `roadboard import`")
    parser.add_argument("submission", type=Path)
    parser.add_argument("--rounds", type=int, default=3, help="medians are over this many (default 3)")
    parser.add_argument("--baseline-images", type=int, default=499, help="Pillow decodes at most this many")
    arguments = parser.parse_args()
    path, submission = arguments.truth, arguments.submission

    result = roadboard.score(path, submission)  # Start-up: imports, kernels and the file cache.
    pngs, scale = sample_pngs(roadboard.open_truth(path), submission, arguments.baseline_images)
    pillow, pillow_two, one, two = [], [], [], []
    for _ in range(arguments.rounds):
        with on_cores(1):
            pillow.append(scale * seconds_for(decode_with_pillow, pngs, 1))
            one.append(seconds_for(roadboard.score, path, submission, jobs=1))
        with on_cores(2):
            two.append(seconds_for(roadboard.score, path, submission, jobs=2))
            pillow_two.append(scale * seconds_for(decode_with_pillow, pngs, 2))

    count = result.frames
    print(f"{machine()}; {count:,} images; wSTQ {result.metrics['wstq']}")
    print(f"Pillow, decoding only  {per_item(pillow, count)}, from {len(pngs):,} images")
    print(f"Scoring, one core      {per_item(one, count)}, {ratio_of(pillow, one)} Pillow's speed")
    print(f"Scoring, two threads   {per_item(two, count)}, {ratio_of(one, two)} one thread's speed")
    print(f"Pillow, two threads    {per_item(pillow_two, count)}, {ratio_of(pillow, pillow_two)} likewise")
    print(f"Peak memory, 4 threads {peak_megabytes('score', path, submission, '--jobs', 4):7.0f} MB")


if __name__ == "__main__":
    main()
