"""Synthetic drives towards obstacles on a road, and score maps made by spoiling their labels."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import imagecodecs
import numpy as np
from numpy.typing import NDArray

import roadboard
from roadboard_cli.demo.challenge import DemoChallenge, DemoEntry

_SEEDS = {"town": range(1, 7), "highway": range(7, 13)}
_HEIGHT, _WIDTH, _HORIZON, _STEPS = 180, 320, 50, 10
_ROAD, _OBSTACLE, _VOID = 0, 1, 255


@dataclass(frozen=True)
class Method:
    name: str
    description: str
    noise: float
    miss_rate: float
    """The share of frames in which it sees no obstacle."""
    blur: int = 1

    def write(self, split: str, path: Path) -> None:
        rng = np.random.default_rng(list(self.name.encode()))
        info = roadboard.SubmissionInfo(method=self.name, description=f"Synthetic. {self.description}")
        with roadboard.ObstacleWriter(path, info) as writer:
            for sequence, frame, label in _labels(split):
                found = np.roll(label == _OBSTACLE, rng.integers(-self.blur, self.blur + 1, 2), (0, 1))
                blotches = (
                    rng.normal(0, self.noise, (_HEIGHT // 10, _WIDTH // 10)).repeat(10, 0).repeat(10, 1)
                )
                scores = found * (rng.random() > self.miss_rate) + blotches
                writer.add(sequence, frame, scores.astype(np.float16))


def _labels(split: str) -> Iterator[tuple[str, str, NDArray[np.uint8]]]:
    rows, columns = np.mgrid[:_HEIGHT, :_WIDTH]
    is_road = abs(columns - _WIDTH // 2) < 1.3 * (rows - _HORIZON)
    for seed in _SEEDS[split]:
        obstacles = np.random.default_rng(seed).uniform((-0.8, 45, 0.12), (0.8, 100, 0.2), (3, 3))
        for step in range(_STEPS):
            label = np.where(is_road, _ROAD, _VOID).astype(np.uint8)
            for side, start, size in obstacles:
                nearness = start + 0.8 * step
                distance = np.hypot(rows - _HORIZON - nearness, columns - _WIDTH // 2 - side * nearness)
                label[distance < size * nearness] = _OBSTACLE
            yield f"synthetic_drive_{seed}", f"{step:03d}", label


def _write_labels(split: str, folder: Path) -> None:
    for sequence, frame, label in _labels(split):
        (folder / sequence).mkdir(exist_ok=True)
        (folder / sequence / f"{frame}.png").write_bytes(imagecodecs.png_encode(label))


CHALLENGE = DemoChallenge(
    slug="synthetic-obstacles",
    title="Synthetic road obstacles (demo)",
    task="road-obstacle video segmentation",
    import_format="masks",
    splits={"town": 'labels = "public"', "highway": ""},
    more_toml='[combined]\nsplits = ["town", "highway"]',
    write_labels=_write_labels,
    entries=[
        DemoEntry("Demo team A", Method("Steady detector", "Seldom loses an obstacle.", 0.25, 0.01)),
        DemoEntry(
            "Demo team B",
            Method("Sharp but flickering", "Good frames, with gaps.", 0.15, 0.2, 0),
            uses_video=False,
        ),
        DemoEntry("Demo team C", Method("Noisy detector", "Many false alarms.", 0.45, 0.02, 2)),
    ],
    sample=Method("My first submission", "The demo's sample file.", 0.3, 0.05),
)
