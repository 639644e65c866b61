"""Synthetic drives towards obstacles on a road, and score maps made by spoiling their labels."""

import functools
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import imagecodecs
import numpy as np
from numpy.typing import NDArray
from scipy.ndimage import uniform_filter

import roadboard
from roadboard_cli.demo import photos
from roadboard_cli.demo.challenge import DemoChallenge, DemoEntry

_SEEDS = {"town": range(1, 7), "highway": range(7, 13)}
_HEIGHT, _WIDTH, _HORIZON, _STEPS = 180, 320, 50, 10
_ROAD, _OBSTACLE, _VOID = 0, 1, 255
_ROWS, _COLUMNS = np.mgrid[:_HEIGHT, :_WIDTH]
_IS_ROAD = abs(_COLUMNS - _WIDTH // 2) < 1.3 * (_ROWS - _HORIZON)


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
                scores = found * (rng.random() > self.miss_rate) + 1.4 * uniform_filter(blotches, 9)
                writer.add(sequence, frame, scores.astype(np.float16))


def _frames(split: str) -> Iterator[tuple[int, int, list[tuple[float, float, float]]]]:
    """The drive, the step, and each round obstacle's row, column and radius."""
    for seed in _SEEDS[split]:
        obstacles = np.random.default_rng(seed).uniform((-0.8, 45, 0.12), (0.8, 100, 0.2), (3, 3))
        for step in range(_STEPS):
            placed = [(side, start + 0.8 * step, size) for side, start, size in obstacles]
            yield (
                seed,
                step,
                [(_HORIZON + near, _WIDTH // 2 + side * near, size * near) for side, near, size in placed],
            )


def _names(seed: int, step: int) -> tuple[str, str]:
    return f"synthetic_drive_{seed}", f"{step:03d}"


def _labels(split: str) -> Iterator[tuple[str, str, NDArray[np.uint8]]]:
    for seed, step, obstacles in _frames(split):
        label = np.where(_IS_ROAD, _ROAD, _VOID).astype(np.uint8)
        for row, column, radius in obstacles:
            label[np.hypot(_ROWS - row, _COLUMNS - column) < radius] = _OBSTACLE
        yield *_names(seed, step), label


@functools.lru_cache(1)
def _landscape(seed: int) -> photos.Canvas:
    canvas, leaves = photos.sky(_HEIGHT, _WIDTH, _HORIZON), photos.mottle(_HEIGHT, _WIDTH, 3, 3)
    hills = _HORIZON - 14 - 7 * np.sin(_COLUMNS / 41 + seed) - 3 * np.sin(_COLUMNS / 13)
    trees = _HORIZON - abs(_COLUMNS - _WIDTH // 2) * (0.13 + 0.04 * np.sin(_COLUMNS / 5 + seed))
    for is_covered, colours in (
        (hills < _ROWS, np.array((126, 152, 170)) + 2 * leaves),
        (trees + 2 * leaves[..., 0] < _ROWS, np.array(photos.LEAVES) * (1 + 0.2 * leaves)),
        (_ROWS >= _HORIZON, np.array((116, 144, 72)) * (1 + 0.08 * photos.mottle(_HEIGHT, _WIDTH, 2, 7))),
        (_IS_ROAD, np.array(photos.ASPHALT) + 3 * photos.mottle(_HEIGHT, _WIDTH, 6, 20)),
    ):
        canvas[is_covered] = colours[is_covered]
    return canvas


def _paintings(split: str) -> Iterator[tuple[str, str, photos.Canvas]]:
    nearness = np.maximum(_ROWS - _HORIZON, 1)
    across = abs(_COLUMNS - _WIDTH // 2) / nearness
    is_edge_line, is_lane_line = (_IS_ROAD & (abs(across - place) < 0.022) for place in (1.2, 0.4))
    for seed, step, obstacles in _frames(split):
        canvas = _landscape(seed).copy()
        canvas[is_edge_line | (is_lane_line & ((220 / nearness + 0.12 * step) % 1 < 0.5))] = photos.PAINT
        for number, (row, column, radius) in sorted(enumerate(obstacles), key=lambda each: each[1]):
            canvas[
                np.hypot(3 * (_ROWS - row - 0.85 * radius), _COLUMNS - column - 0.3 * radius) < radius
            ] *= 0.5
            down, right = (_ROWS - row) / radius, (_COLUMNS - column) / radius
            ball = down**2 + right**2 < 1
            light = 1.25 - 0.5 * np.hypot(down[ball] + 0.45, right[ball] + 0.35)
            canvas[ball] = light[:, None] * photos.BODYWORK[(seed + number) % 4]
        yield *_names(seed, step), canvas


def _cover() -> bytes:
    (*_, canvas), (*_, label) = next(_paintings("town")), next(_labels("town"))
    colours = np.full((256, 3), (20, 24, 60), np.float32)
    colours[_ROAD], colours[_OBSTACLE] = (110, 70, 200), (255, 170, 0)
    return photos.cover(canvas, colours[label])


def _write_images(split: str, folder: Path) -> None:
    for sequence, frame, canvas in _paintings(split):
        (folder / sequence).mkdir(exist_ok=True)
        (folder / sequence / f"{frame}.jpg").write_bytes(photos.jpeg(canvas))


def _write_labels(split: str, folder: Path) -> None:
    for sequence, frame, label in _labels(split):
        (folder / sequence).mkdir(exist_ok=True)
        (folder / sequence / f"{frame}.png").write_bytes(imagecodecs.png_encode(label))


CHALLENGE = DemoChallenge(
    slug="synthetic-obstacles",
    title="Synthetic road obstacles (demo)",
    summary="Find what lies on the road ahead, and keep it in sight from one frame to the next.",
    task="road-obstacle video segmentation",
    scoring="Each threshold $t$ on the pixels' scores gives a precision and a recall:\n\n"
    r"$$P(t) = \frac{TP}{TP + FP} \qquad R(t) = \frac{TP}{TP + FN}$$",
    cover=_cover,
    import_format="masks",
    splits={"town": 'labels = "public"', "highway": ""},
    more_toml='[combined]\nsplits = ["town", "highway"]',
    write_labels=_write_labels,
    write_images=_write_images,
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
