"""Populations of Waymo's contexts, each scored for several methods."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

import roadboard
from roadboard.tracks.panoptic.tfrecord import encode_record
from roadboard.tracks.panoptic.writer import encode_label
from roadboard.tracks.registry import track_named
from roadboard.tracks.result import Result
from roadboard.v1.waymo_frame_pb2 import Frame

SKILLS = (1.0, 1.1, 1.3)
"""Factors on the methods' error rates."""
_STEPS, _SIDE = 5, 48


@dataclass(frozen=True)
class Context:
    clips: int
    objects: int
    """In each clip."""
    difficulty: float


def mixed(rng: np.random.Generator) -> Context:
    """One clip in each context, a few of them much harder than the rest."""
    return Context(1, 1 + rng.geometric(0.2), 0.4 * rng.beta(1.2, 4))


def uneven(rng: np.random.Generator) -> Context:
    """One to four clips that are alike, and a few contexts with most of the objects."""
    return Context(
        int(rng.integers(1, 5)), min(1 + int(rng.lognormal(1.2, 0.9)), 60), rng.uniform(0.03, 0.35)
    )


def strong(rng: np.random.Generator) -> Context:
    """Methods near the ceiling, which do much worse on one context in ten."""
    return Context(1, int(rng.integers(4, 12)), 0.12 if rng.random() < 0.1 else 0.025)


def crowded(rng: np.random.Generator) -> Context:
    """Weak methods, and worse in crowds."""
    objects = int(rng.integers(2, 25))
    return Context(int(rng.integers(1, 3)), objects, 0.1 + objects * rng.uniform(0.005, 0.02))


SHAPES: dict[str, Callable[[np.random.Generator], Context]] = {
    shape.__name__: shape for shape in (mixed, uneven, strong, crowded)
}


class PanopticPopulation:
    """Its members are contexts, which are scored once."""

    def __init__(self, shape: str, size: int, folder: Path, methods: int = len(SKILLS)) -> None:
        self.size, self.weights = size, {"waq": 1.0, "miou": 2.0}
        self._whole = _scored(shape, size, folder, methods)
        contexts = np.array([int(name[1:]) for name in self._whole[0].clusters])
        self._clips = [np.flatnonzero(contexts == number) for number in range(size)]
        self._alone = list(self._whole[0].sequences.values())

    def results(self, picks: NDArray[Any], truth_hash: str) -> list[Result]:
        clips = np.concatenate([self._clips[pick] for pick in picks])
        contexts = [str(number) for number, pick in enumerate(picks) for _ in self._clips[pick]]
        sequences = {str(number): self._alone[clip] for number, clip in enumerate(clips)}
        split = replace(self._whole[0], truth_hash=truth_hash, sequences=sequences, clusters=contexts)
        parts = ({name: rows[clips] for name, rows in whole.statistics.items()} for whole in self._whole)
        track = track_named("panoptic")
        return [replace(split, statistics=own, metrics=track.combine(own, [1] * len(clips))) for own in parts]


def _scored(shape: str, size: int, folder: Path, methods: int) -> list[Result]:
    rng = np.random.default_rng(0)
    contexts = [SHAPES[shape](rng) for _ in range(size)]
    clips = [[_clip(context.objects, rng) for _ in range(context.clips)] for context in contexts]
    folder.mkdir(parents=True, exist_ok=True)
    with (folder / "labels").open("wb") as file:
        for number, own in enumerate(clips):
            for clip, (classes, instances) in enumerate(own):
                label, ids = encode_label(classes, instances)
                label.sequence_id = str(clip)
                for local_id, global_id in enumerate(ids, start=1):
                    label.instance_id_to_global_id_mapping.add(
                        local_instance_id=local_id, global_instance_id=global_id, is_tracked=True
                    )
                for step in range(_STEPS):
                    frame = Frame(context={"name": f"c{number}"}, timestamp_micros=clip * _STEPS + step)
                    frame.images.add(name=1, camera_segmentation_label=label)
                    file.write(encode_record(frame.SerializeToString()))
    truth, results = roadboard.import_labels("waymo", folder / "labels", folder / "truth", jobs=1), []
    for skill in SKILLS[:methods]:
        with roadboard.PanopticWriter(folder / "file", roadboard.SubmissionInfo()) as writer:
            for number, (context, own) in enumerate(zip(contexts, clips, strict=True)):
                rate = context.difficulty * skill * rng.lognormal(0, 0.3)
                for clip, (classes, instances) in enumerate(own):
                    switches = np.zeros(instances.max() + 1, int)
                    for step in range(_STEPS):
                        switches += rng.random(len(switches)) < rate
                        is_wrong = (rng.random(len(switches)) < rate)[instances] & (instances > 0)
                        predicted = np.where(is_wrong, np.where(classes == 2, 3, 2), classes)
                        ids_now = instances + 100 * switches[instances]
                        writer.add(f"c{number}", clip * _STEPS + step, 1, predicted, ids_now)
        results.append(roadboard.score(truth, folder / "file", jobs=1))
    return results


def _clip(objects: int, rng: np.random.Generator) -> tuple[NDArray[Any], NDArray[Any]]:
    instances = np.zeros((_SIDE, _SIDE), np.int32)
    for number in range(1, 1 + objects):
        top, left = rng.integers(0, _SIDE - 8, 2)
        instances[top : top + 8, left : left + 8] = number
    return np.where(instances, rng.choice([2, 2, 3, 9], instances.max() + 1)[instances], 20), instances
