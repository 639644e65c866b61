"""Prepared truth: a folder with a manifest and one compressed label record per frame."""

import hashlib
import json
import threading
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

import imagecodecs

from roadboard.dataset.frames import Frame, FrameKey, natural_order
from roadboard.errors import InvalidLabels
from roadboard.util.paths import scratch_for

FORMAT_VERSION = 2
"""Only stills are written in 2, since a reader of 1 would score them as a video."""
MANIFEST = "truth.json"
RECORDS = "labels.bin"


class Record(NamedTuple):
    offset: int
    stored_size: int
    size: int
    digest: str
    """SHA-256 of the uncompressed record."""


def are_stills(settings: Mapping[str, Any]) -> bool:
    return bool(settings.get("stills"))


def unit_of(settings: Mapping[str, Any]) -> str:
    """What is scored apart, and resampled for intervals."""
    return "image" if are_stills(settings) else "sequence"


class Truth:
    """The labels of one split, as written by `roadboard import`."""

    def __init__(self, path: Path) -> None:
        self.path = path
        try:
            manifest = json.loads((path / MANIFEST).read_bytes())
            if (version := manifest["format_version"]) > FORMAT_VERSION:
                raise InvalidLabels(f"{path} has format version {version}, which needs a newer Roadboard.")
            self.track: str = manifest["track"]
            self.hash: str = manifest["hash"]
            self.settings: dict[str, Any] = manifest["settings"]
            self.index: dict[str, Any] = manifest["index"]
            """What the track knows across frames. As secret as the labels."""
            self.summary: dict[str, str] = manifest["summary"]
            self.frames = [Frame(*row[:4]) for row in manifest["frames"]]
            self.records = [Record(*row[4:]) for row in manifest["frames"]]
        except (FileNotFoundError, NotADirectoryError) as error:
            raise InvalidLabels(
                f"{path} is not a prepared truth. Make one with `roadboard import`."
            ) from error
        except (ValueError, KeyError, TypeError) as error:
            raise _damaged(path) from error
        if self.hash != _content_hash(self.track, self.settings, self.index, manifest["frames"]):
            raise _damaged(path)

    @property
    def sequences(self) -> list[str]:
        """The names of its sequences, in the order of `frames`."""
        return list(dict.fromkeys(frame.sequence for frame in self.frames))

    @contextmanager
    def reader(self) -> Iterator["RecordReader"]:
        with (self.path / RECORDS).open("rb", buffering=0) as file:
            yield RecordReader(self, file)

    def verify(self) -> None:
        """Raises InvalidLabels unless every record is the one that the hash covers."""
        with self.reader() as reader:
            for number, record in enumerate(self.records):
                if hashlib.sha256(reader.read(number)).hexdigest() != record.digest:
                    raise _damaged(self.path)


class RecordReader:
    """Reads records by frame number, from any thread."""

    def __init__(self, truth: Truth, file: BinaryIO) -> None:
        self._truth = truth
        self._file = file
        self._lock = threading.Lock()

    def read(self, number: int) -> bytes:
        record = self._truth.records[number]
        with self._lock:
            self._file.seek(record.offset)
            stored = self._file.read(record.stored_size)
        try:
            data = imagecodecs.deflate_decode(stored, out=record.size)
        except imagecodecs.DeflateError as error:
            raise _damaged(self._truth.path) from error
        if len(data) != record.size:
            raise _damaged(self._truth.path)
        return bytes(data)


class TruthWriter:
    """Takes records in any order and from any thread."""

    def __init__(self, out: Path, scratch: Path, file: BinaryIO) -> None:
        self._out = out
        self._scratch = scratch
        self._file = file
        self._rows: dict[FrameKey, list[Any]] = {}
        self._lock = threading.Lock()

    def add(self, frame: Frame, record: bytes) -> None:
        stored = imagecodecs.deflate_encode(record, level=4)
        digest = hashlib.sha256(record).hexdigest()
        with self._lock:
            self._rows[frame.key] = [*frame, *Record(self._file.tell(), len(stored), len(record), digest)]
            self._file.write(stored)

    def keys(self) -> list[FrameKey]:
        """The frames so far, in the order that the truth will have."""
        return sorted(self._rows, key=natural_order)

    def finish(
        self, track: str, settings: Mapping[str, Any], index: Mapping[str, Any], summary: Mapping[str, str]
    ) -> Truth:
        self._file.close()
        rows = [self._rows[key] for key in self.keys()]
        manifest = {
            "format_version": FORMAT_VERSION if are_stills(settings) else 1,
            "track": track,
            "hash": _content_hash(track, settings, index, rows),
            "settings": settings,
            "summary": summary,
            "index": index,
            "frames": rows,
        }
        (self._scratch / MANIFEST).write_text(json.dumps(manifest), "utf-8")
        self._out.mkdir(exist_ok=True)
        # Without a manifest, a half-replaced folder cannot pass for a truth.
        (self._out / MANIFEST).unlink(missing_ok=True)
        for name in (RECORDS, MANIFEST):
            (self._scratch / name).replace(self._out / name)
        return Truth(self._out)


def require_free_for_truth(out: Path) -> None:
    if out.is_file() or (not (out / MANIFEST).exists() and any(out.glob("[!.]*"))):
        raise InvalidLabels(f"{out} exists and is not a prepared truth. Choose a new or empty folder.")


@contextmanager
def writing_truth(out: Path) -> Iterator[TruthWriter]:
    """`out` is left as it was unless the writer's `finish` is reached."""
    require_free_for_truth(out)
    with scratch_for(out) as scratch, (scratch / RECORDS).open("wb") as file:
        yield TruthWriter(out, scratch, file)


def _content_hash(
    track: str, settings: Mapping[str, Any], index: Mapping[str, Any], rows: list[list[Any]]
) -> str:
    """Covers labels and settings, but neither compression nor the order of the records."""
    frames = [[*row[:4], row[-1]] for row in rows]
    return hashlib.sha256(json.dumps([track, settings, index, frames], sort_keys=True).encode()).hexdigest()


def _damaged(path: Path) -> InvalidLabels:
    return InvalidLabels(f"The prepared truth in {path} is damaged. Import it again.")
