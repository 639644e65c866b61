"""The small site that gives the examples. It runs in this process, on a clock that stands still."""

import io
import os
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import UTC, datetime, tzinfo
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, Self
from unittest.mock import patch

import argon2
import numpy as np

import roadboard
from roadboard_server import times
from roadboard_server.accounts import passwords
from roadboard_server.settings import ENV_PREFIX, Settings
from tests.support.panoptic import CAR, ROAD, SKY, Image, message, prepare, shard
from tests.support.toy_waymo import write_v1
from tests.support.world import opened_world

METRICS_TOKEN = "the operator's metrics token"
_FILE_SIZE = 2048
_SEQUENCES = {"validation": range(1, 7), "test": range(7, 13)}


class Clock(datetime):
    moment = datetime(2027, 5, 3, 9, tzinfo=UTC)

    @classmethod
    def now(cls, tz: tzinfo | None = None) -> Self:
        return cls.moment  # type: ignore[return-value]


@dataclass(frozen=True)
class ExampleSite:
    world: Any
    folder: Path
    clock: type[Clock]

    def ground_truth(self, split: str, shift: int = 0) -> bytes:
        prepare(_images(split, shift), self.folder / f"{split}-{shift}")
        return _zipped(self.folder / f"{split}-{shift}")

    def ground_truth_with_images(self) -> bytes:
        drive = write_v1(self.folder / "drive", length=1)
        roadboard.import_labels("waymo", drive, self.folder / "with-images", images=[drive])
        return _zipped(self.folder / "with-images")


@contextmanager
def example_site() -> Iterator[ExampleSite]:
    # It must never reach a site that the developer's shell points at.
    environment = {
        name: value for name, value in os.environ.items() if not name.upper().startswith(ENV_PREFIX)
    }
    clock = type("OwnClock", (Clock,), {})
    with (
        TemporaryDirectory() as folder,
        patch.dict(os.environ, environment, clear=True),
        patch.object(times, "datetime", clock),
        patch.object(passwords, "_hasher", argon2.PasswordHasher(1, 8, 1)),  # The real one is slow.
    ):
        settings = Settings(
            data_dir=Path(folder, "data"), public_url="https://example.org", metrics_token=METRICS_TOKEN
        )
        with opened_world(settings) as world:
            yield ExampleSite(world, Path(folder), clock)


def submission(split: str, shift: int) -> bytes:
    """The ground truth with its car out of place, so a larger shift scores lower."""
    file: bytes = shard(_images(split, shift))
    # A field that readers skip gives it one size, however well this machine's zlib compresses.
    return file + bytes(message((1000, bytes(_FILE_SIZE - len(file) - 4))))


def _images(split: str, shift: int) -> list[Any]:
    images = []
    for number in _SEQUENCES[split]:
        pixels = np.full((8, 48), ROAD * 1000)
        pixels[:3] = SKY * 1000
        pixels[3:6, shift : shift + 16 + number] = CAR * 1000 + 1
        images.append(Image(pixels, {1: (1, True)}, f"drive-{number:02}"))
    return images


def _zipped(folder: Path) -> bytes:
    archive = io.BytesIO()
    with zipfile.ZipFile(archive, "w") as zipped:
        for path in folder.rglob("*"):
            zipped.write(path, path.relative_to(folder))
    return archive.getvalue()
