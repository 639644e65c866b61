"""Writing panoptic labels against OpenCV's PNG encoding, and scoring them against DeepLab2 and Waymo.

All times are CPU seconds for one image, with system time. The peers are given decoded arrays, while
Roadboard's time includes reading the ground truth and the submission.
"""

import argparse
import importlib
import io
import sys
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial
from itertools import compress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import cv2
import imagecodecs
import numpy as np
from numpy.typing import NDArray
from PIL import Image

import roadboard
from benchmarks.measuring import cpu_seconds, in_turns, machine, on_cores
from benchmarks.step import made_up_scene
from roadboard.tracks.panoptic.classes import CAMERAS, CLASS_COUNT, THINGS, UNDEFINED
from roadboard.tracks.panoptic.tfrecord import encode_record
from roadboard.tracks.panoptic.waymo_files import ImageLabel, read_labels
from roadboard.tracks.panoptic.writer import encode_label
from roadboard.util.parallel import no_progress
from roadboard.v1.panoptic_pb2 import CameraSegmentationSubmission
from roadboard.v1.waymo_frame_pb2 import Frame

_Array = NDArray[Any]

_SAMPLE = 10
"""Images for the slow baselines. Taken at even steps, they are from all five cameras."""
_FORMS: dict[str, Callable[[_Array], _Array]] = {
    "int64": lambda image: image.astype(np.int64),
    "int32": lambda image: image.astype(np.int32),
    "uint16": lambda image: image.astype(np.uint16),
    "int64, cropped": lambda image: np.pad(image.astype(np.int64), 8)[8:-8, 8:-8],
    "int64, transposed": lambda image: np.asfortranarray(image, np.int64),
}
_ENCODERS: dict[str, Callable[[_Array], bytes]] = {
    "OpenCV": lambda pixels: cv2.imencode(".png", pixels)[1].tobytes(),
    "libpng": lambda pixels: bytes(imagecodecs.png_encode(pixels)),  # As TensorFlow writes them.
}


def labels_of(data: Path | None) -> list[ImageLabel]:
    """One context of the Parquet files in `data/waymo`, or made-up labels."""
    if data:
        return list(read_labels([min(data.glob("waymo/*.parquet"))], no_progress))
    scene, images = made_up_scene(1280, 1920, range(CLASS_COUNT), THINGS), []
    for number in range(10 * len(CAMERAS)):
        timestamp, camera = divmod(number, len(CAMERAS))
        view = np.roll(scene, 37 * number, axis=1)[: 1280 if camera < 3 else 886]
        label, ids = encode_label(view >> 16, view & 0xFFFF)
        for local_id, global_id in enumerate(ids, start=1):
            label.instance_id_to_global_id_mapping.add(
                local_instance_id=local_id, global_instance_id=global_id, is_tracked=True
            )
        images.append(ImageLabel("made_up", timestamp, camera + 1, label))
    return images


def time_writing(data: Path | None = None) -> dict[str, float]:
    """`add` for each form of array against `OpenCV`, and the bytes of an image from each encoder."""
    images = _sample(labels_of(data))
    pixels, arrays = [_pixels(image) for image in images], [_classes_and_ids(image) for image in images]
    with TemporaryDirectory() as scratch:
        out, totals = Path(scratch, "file"), {}
        for name, form in _FORMS.items():
            formed = [(form(classes), form(ids)) for classes, ids in arrays]
            totals[name] = _median_seconds(partial(_write, out, images, formed))
        totals["OpenCV"] = _median_seconds(lambda: list(map(_ENCODERS["OpenCV"], pixels)))
        totals["writer_bytes"] = out.stat().st_size
    totals |= {f"{name}_bytes": sum(map(len, map(encode, pixels))) for name, encode in _ENCODERS.items()}
    return {name: total / len(images) for name, total in totals.items()}


def time_scoring(
    data: Path | None = None, deeplab2: Path | None = None, waymo: bool = False
) -> dict[str, float]:
    """`import`, and scoring the PNGs of `writer`, `OpenCV` and `libpng`, against `Pillow`'s decoding.
    With its checkout also `DeepLab2`,
    and `Waymo` if asked. Each prediction is its label, displaced."""
    images = labels_of(data)
    with TemporaryDirectory() as scratch, on_cores(1):
        work = Path(scratch)
        times = {"import": _median_seconds(partial(_import, _save_labels(work / "labels", images)))}
        truth = roadboard.open_truth(work / "truth")
        _write(work / "writer", images, (_classes_and_ids(image, shift=3) for image in images))
        for name, encode in _ENCODERS.items():
            submission = CameraSegmentationSubmission.FromString((work / "writer").read_bytes())
            for frame in submission.predicted_segmentation_labels.frames:
                label = frame.camera_segmentation_label
                label.panoptic_label = encode(imagecodecs.png_decode(label.panoptic_label))
            (work / name).write_bytes(submission.SerializeToString())
        for name in ("writer", *_ENCODERS):
            times[name] = _median_seconds(partial(roadboard.score, truth, work / name, jobs=1))
        times = {name: total / len(images) for name, total in times.items()}
        pngs = [image.label.panoptic_label for image in _sample(images)]
        times["Pillow"] = _median_seconds(lambda: [Image.open(io.BytesIO(png)).load() for png in pngs]) / len(
            pngs
        )
        if deeplab2:
            sample = _sample(images)
            ours = roadboard.score(_import(_save_labels(work / "labels", sample)), work / "writer")
            times |= _time_peers(sample, deeplab2, waymo, ours.metrics)
    return times


def save_split(work: Path, images: Sequence[ImageLabel]) -> tuple[Path, Path]:
    """Prepared ground truth, and a submission of its labels, displaced."""
    _write(work / "writer", images, (_classes_and_ids(image, shift=3) for image in images))
    return _import(_save_labels(work / "labels", images)).path, work / "writer"


def _time_peers(
    images: Sequence[ImageLabel], checkout: Path, waymo: bool, ours: Mapping[str, Any]
) -> dict[str, float]:
    sys.path += [str(checkout.resolve()), str(checkout.resolve().parent)]
    true, predicted = ([_classes_and_ids(image, shift) for image in images] for shift in (0, 3))
    tracked = [
        np.isin(
            ids, [e.global_instance_id for e in image.label.instance_id_to_global_id_mapping if e.is_tracked]
        )
        for image, (_, ids) in zip(images, true, strict=True)
    ]
    coverage = [
        imagecodecs.png_decode(png)
        if (png := image.label.num_cameras_covered)
        else np.ones_like(mask, np.uint8)
        for image, mask in zip(images, tracked, strict=True)
    ]
    numpy_stq = importlib.import_module("evaluation.numpy.segmentation_and_tracking_quality")
    sequences = [image.label.sequence_id for image in images]
    updates = [
        (classes << 16 | ids * mask, guess << 16 | guessed_ids, sequence, 1 / cameras.astype(np.float32))
        for (classes, ids), (guess, guessed_ids), mask, cameras, sequence in zip(
            true, predicted, tracked, coverage, sequences, strict=True
        )
    ]

    def with_numpy() -> float:
        metric = numpy_stq.STQuality(CLASS_COUNT, THINGS, UNDEFINED, 16, 1 << 24)
        for update in updates:
            metric.update_state(*update)
        return float(metric.result()["STQ"])

    peers = {"DeepLab2": with_numpy}
    if waymo:
        code = importlib.import_module(
            "waymo_open_dataset.wdl_limited.camera_segmentation.camera_segmentation_metrics"
        )
        divisor = code.get_eval_config().panoptic_label_divisor
        maps = [[classes * divisor + ids for classes, ids in each] for each in (true, predicted)]
        by_sequence = {
            name: [list(compress(part, np.array(sequences) == name)) for part in (*maps, coverage, tracked)]
            for name in sequences
        }
        peers["Waymo"] = lambda: float(
            code.aggregate_metrics(
                [code.get_metric_object_by_sequence(*parts, name) for name, parts in by_sequence.items()]
            ).wstq
        )
    for name, peer in peers.items():
        if abs((found := peer()) - ours["wstq"]) > 1e-5:
            raise SystemExit(f"{name} gives a wSTQ of {found}, and Roadboard {ours['wstq']}.")
    return {name: cpu_seconds(peer) / len(images) for name, peer in peers.items()}


def _sample(images: Sequence[ImageLabel]) -> list[ImageLabel]:
    return sorted(images, key=lambda image: (image.timestamp, image.camera))[:: len(images) // _SAMPLE + 1]


def _pixels(image: ImageLabel) -> _Array:
    return np.asarray(imagecodecs.png_decode(image.label.panoptic_label))


def _classes_and_ids(image: ImageLabel, shift: int = 0) -> tuple[_Array, _Array]:
    """With global ids, as int32."""
    classes, local_ids = np.divmod(np.arange(1 << 16, dtype=np.int32), image.label.panoptic_label_divisor)
    ids = local_ids.copy()
    for entry in image.label.instance_id_to_global_id_mapping:
        ids[local_ids == entry.local_instance_id] = entry.global_instance_id
    pixels = np.roll(_pixels(image), (shift, shift), axis=(0, 1))
    return classes.take(pixels), ids.take(pixels)


def _write(out: Path, images: Sequence[ImageLabel], arrays: Iterable[tuple[_Array, _Array]]) -> None:
    with roadboard.PanopticWriter(out) as writer:
        for image, (classes, ids) in zip(images, arrays, strict=True):
            writer.add(image.context, image.timestamp, image.camera, classes, ids)


def _save_labels(path: Path, images: Sequence[ImageLabel]) -> Path:
    with path.open("wb") as file:
        for image in images:
            frame = Frame(context={"name": image.context}, timestamp_micros=image.timestamp)
            frame.images.add(name=image.camera, camera_segmentation_label=image.label)
            file.write(encode_record(frame.SerializeToString()))
    return path


def _import(labels: Path) -> roadboard.Truth:
    return roadboard.import_labels("waymo", labels, labels.with_name("truth"), jobs=1)


def _median_seconds(action: Callable[[], object]) -> float:
    return in_turns({"": action})[""]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, nargs="?", help="a folder with waymo/*.parquet")
    parser.add_argument("--deeplab2", type=Path, help="a checkout of DeepLab2, in a folder of that name")
    parser.add_argument("--waymo", action="store_true", help="also time Waymo's installed package on it")
    arguments = parser.parse_args()
    if arguments.waymo and not arguments.deeplab2:
        parser.error("Waymo's metric needs --deeplab2.")
    print(machine())
    writing = time_writing(arguments.data)
    print(f"OpenCV's encoding alone: {1000 * writing['OpenCV']:.2f} ms")
    for name in _FORMS:
        print(f"add, {name}: {1000 * writing[name]:.2f} ms, {writing['OpenCV'] / writing[name]:.1f}x as fast")
    print(", ".join(f"{name}: {writing[f'{name}_bytes'] / 1000:.1f} kB" for name in ("writer", *_ENCODERS)))
    scoring = time_scoring(arguments.data, arguments.deeplab2, arguments.waymo)
    peers = {name: scoring[name] for name in ("Pillow", "DeepLab2", "Waymo") if name in scoring}
    for name in ("import", *peers):
        print(f"{name}: {1000 * scoring[name]:.2f} ms")
    for name in ("writer", *_ENCODERS):
        ratios = "".join(f", {seconds / scoring[name]:.0f}x {peer}" for peer, seconds in peers.items())
        print(f"Scoring PNGs from {name}: {1000 * scoring[name]:.2f} ms{ratios}")


if __name__ == "__main__":
    main()
