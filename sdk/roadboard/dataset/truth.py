"""Prepared truth: a folder with a manifest and one compressed label record per frame."""

import copy
import hashlib
import json
import threading
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

import imagecodecs
import numpy as np
from numpy.typing import NDArray

from roadboard.dataset.frames import Frame, FrameKey, natural_order
from roadboard.errors import InvalidLabels
from roadboard.util.paths import scratch_for

FORMAT_VERSION = 3
_VERSION_OF_SETTING = {"stills": 2, "min_sizes": 3}
"""The lowest version that will do is written. A reader of a lower one would score without these settings."""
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
    """What is scored apart, and counted for intervals."""
    return "image" if are_stills(settings) else "sequence"


class Truth:
    """The prepared ground truth of one split: the folder that `roadboard import` writes.

    Get one from `import_labels` or `open_truth`. Opening it reads only its manifest.

    Attributes:
        path: The folder.
        track: The name of its track, such as "obstacle".
        hash: A SHA-256 of its labels and settings. Scores are comparable only if it is the same.
        frames: Each image's `sequence`, `name`, `height` and `width`, in natural order (2 before 10).
        settings: What was chosen at import, such as the threshold.
        summary: What the import found, in words.
        skipped: Why each frame that `--skip-damaged` left out is damaged, by `sequence,frame`.
        whole_frames: For a subset, the frames of the ground truth that it was taken from. Otherwise None.

    Raises:
        InvalidLabels: The folder is not prepared ground truth, or is damaged.

    Example:
        >>> truth = roadboard.open_truth("prepared")
        >>> print(truth.track, len(truth.frames), truth.sequences[0])
    """

    def __init__(self, path: Path) -> None:
        self.path = path
        self.whole_frames: list[Frame] | None = None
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
            self.skipped: dict[str, str] = manifest.get("skipped", {})
            self.frames = [Frame(*row[:4]) for row in manifest["frames"]]
            self.records = [Record(*row[4:]) for row in manifest["frames"]]
        except (FileNotFoundError, NotADirectoryError) as error:
            raise InvalidLabels(
                f"{path} is not a prepared truth. Make one with `roadboard import`."
            ) from error
        except (ValueError, KeyError, TypeError) as error:
            raise _damaged(path) from error
        if self.hash != content_hash(self.track, self.settings, self.index, manifest["frames"]):
            raise _damaged(path)

    @property
    def sequences(self) -> list[str]:
        """The names of its sequences, in the order of `frames`."""
        return list(dict.fromkeys(frame.sequence for frame in self.frames))

    def with_only(self, numbers: Sequence[int], index: dict[str, Any]) -> "Truth":
        """Returns the same labels with only the frames of these numbers, and the `index` that they need."""
        part = copy.copy(self)
        part.whole_frames, part.index = self.whole_frames or self.frames, index
        part.frames, part.records = [self.frames[n] for n in numbers], [self.records[n] for n in numbers]
        rows = [[*frame, *record] for frame, record in zip(part.frames, part.records, strict=True)]
        part.hash, part.summary = content_hash(self.track, self.settings, index, rows), _counts(rows)
        return part

    def sum_by_sequence(self, rows: NDArray[Any]) -> NDArray[Any]:
        """Returns a row for each of `sequences`, by adding up the rows of its frames.

        Args:
            rows: An array with a row for each of `frames`, in their order.

        Example:
            >>> errors = np.zeros((len(truth.frames), 2))
            >>> statistics = {"errors": truth.sum_by_sequence(errors)}
        """
        numbers = {name: number for number, name in enumerate(self.sequences)}
        sums = np.zeros((len(numbers), *rows.shape[1:]), np.result_type(rows, np.int64))
        np.add.at(sums, [numbers[frame.sequence] for frame in self.frames], rows)
        return sums

    @contextmanager
    def reader(self) -> Iterator["RecordReader"]:
        """Opens the labels for a `with` block. `read(number)` returns the record of `frames[number]`.

        Raises:
            InvalidLabels: From `read`, if the record is damaged.

        Example:
            >>> with truth.reader() as reader:
            ...     record = reader.read(0)
        """
        with (self.path / RECORDS).open("rb", buffering=0) as file:
            yield RecordReader(self, file)

    def verify(self) -> None:
        """Reads all labels, and raises InvalidLabels unless they are those that the hash covers."""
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
        """Stores one frame's labels, in any encoding that the track can read back. They are compressed."""
        stored = imagecodecs.deflate_encode(record, level=4)
        digest = hashlib.sha256(record).hexdigest()
        with self._lock:
            self._rows[frame.key] = [*frame, *Record(self._file.tell(), len(stored), len(record), digest)]
            self._file.write(stored)

    def keys(self) -> list[FrameKey]:
        """The frames so far, in the order that the truth will have."""
        return sorted(self._rows, key=natural_order)

    def finish(
        self,
        track: str,
        settings: dict[str, Any] | None = None,
        index: dict[str, Any] | None = None,
        summary: dict[str, str] | None = None,
        skipped: dict[str, str] | None = None,
    ) -> Truth:
        """Writes the manifest, and returns the prepared ground truth.

        Args:
            track: The track's name.
            settings: JSON values that affect the scores. They are public.
            index: JSON values that the scorer needs across frames. They are as secret as the labels.
            summary: What `roadboard import` prints, by label. By default the counts of sequences and frames.
            skipped: Why each frame that was left out is damaged, by `sequence,frame`.

        Raises:
            InvalidLabels: No frame was added.
        """
        self._file.close()
        if not self._rows:
            raise InvalidLabels("No labelled frame was found.")
        settings, index = settings or {}, index or {}
        rows = [self._rows[key] for key in self.keys()]
        versions = (version for name, version in _VERSION_OF_SETTING.items() if settings.get(name))
        manifest = {
            "format_version": max(versions, default=1),
            "track": track,
            "hash": content_hash(track, settings, index, rows),
            "settings": settings,
            "summary": summary or _counts(rows),
            **({"skipped": skipped} if skipped else {}),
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
    """Gives a writer of prepared ground truth. `out` is left as it was unless its `finish` is reached.

    Raises:
        InvalidLabels: `out` holds something other than earlier prepared ground truth.

    Example:
        >>> with writing_truth(request.out) as writer:
        ...     writer.add(Frame("drive", "0001", 1080, 1920), record)
        ...     truth = writer.finish("depth")
    """
    require_free_for_truth(out)
    with scratch_for(out) as scratch, (scratch / RECORDS).open("wb") as file:
        yield TruthWriter(out, scratch, file)


def content_hash(
    track: str, settings: Mapping[str, Any], index: Mapping[str, Any], rows: list[list[Any]]
) -> str:
    """Covers labels and settings, but neither compression nor the order of the records."""
    frames = [[*row[:4], row[-1]] for row in rows]
    return hashlib.sha256(json.dumps([track, settings, index, frames], sort_keys=True).encode()).hexdigest()


def _counts(rows: list[list[Any]]) -> dict[str, str]:
    return {"Sequences": f"{len({row[0] for row in rows}):,}", "Frames": f"{len(rows):,}"}


def _damaged(path: Path) -> InvalidLabels:
    return InvalidLabels(f"The prepared truth in {path} is damaged. Import it again.")
