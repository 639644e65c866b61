"""Writes the worst case for a split: one shuffled file, a run per pixel, and thousands of tracks."""

import argparse
from pathlib import Path

import imagecodecs
import numpy as np

import roadboard
from roadboard.formats import protobuf_wire
from roadboard.tracks.panoptic.classes import CLASS_COUNT
from roadboard.tracks.panoptic.proto_codec import SHARD_FORMAT
from roadboard.v1.panoptic_pb2 import CameraSegmentationFrameList

DIVISOR = 1000
_VARIANTS = 16


def noise_png(rng: np.random.Generator, height: int, width: int) -> bytes:
    """A stretch of noise that repeats within Deflate's window, so that a whole split fits on a disk."""
    stretch = rng.integers(0, CLASS_COUNT * DIVISOR, 16_001, np.uint16)
    pixels = np.resize(stretch, (height, width))
    return bytes(imagecodecs.png_encode(pixels, filter=imagecodecs.PNG.FILTER.SUB))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("truth", type=Path, help="a folder written by `roadboard import`")
    parser.add_argument("out", type=Path)
    arguments = parser.parse_args()
    frames = roadboard.open_truth(arguments.truth).frames
    rng = np.random.default_rng(0)
    sizes = sorted({(frame.height, frame.width) for frame in frames})
    pngs = {size: [noise_png(rng, *size) for _ in range(_VARIANTS)] for size in sizes}
    with arguments.out.open("wb") as file:
        for number in rng.permutation(len(frames)):
            frame = frames[number]
            timestamp, camera = frame.name.split(",")
            png = pngs[frame.height, frame.width][rng.integers(_VARIANTS)]
            frame_list = CameraSegmentationFrameList()
            frame_list.frames.add(
                camera_segmentation_label={"panoptic_label_divisor": DIVISOR, "panoptic_label": png},
                context_name=frame.sequence,
                frame_timestamp_micros=int(timestamp),
                camera_name=camera,
            )
            file.write(
                protobuf_wire.length_delimited(SHARD_FORMAT.frame_list_field, frame_list.SerializeToString())
            )


if __name__ == "__main__":
    main()
