"""Finds Waymo's v1 TFRecord and v2 Parquet files, and reads the labels in them."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from google.protobuf.message import DecodeError

from roadboard.errors import InvalidLabels
from roadboard.tracks.panoptic import tfrecord
from roadboard.util.parallel import Progress
from roadboard.util.paths import entries_under
from roadboard.v1.panoptic_pb2 import CameraSegmentationLabel
from roadboard.v1.waymo_frame_pb2 import Frame

CONTEXT, TIMESTAMP, CAMERA = "key.segment_context_name", "key.frame_timestamp_micros", "key.camera_name"
_LABEL = "[CameraSegmentationLabelComponent]."
_PNG, _DIVISOR = f"{_LABEL}panoptic_label", f"{_LABEL}panoptic_label_divisor"
_MAPPING = [
    f"{_LABEL}instance_id_to_global_id_mapping.{name}"
    for name in ("local_instance_ids", "global_instance_ids", "is_tracked")
]


class ImageLabel(NamedTuple):
    context: str
    timestamp: int
    camera: int
    label: CameraSegmentationLabel


def read_labels(sources: Sequence[Path], progress: Progress) -> Iterator[ImageLabel]:
    files = waymo_files(sources)
    total = sum(path.stat().st_size for path in files)
    done = 0
    for path, version in files.items():
        size = path.stat().st_size
        for image, fraction in (_read_v1 if version == 1 else _read_v2)(path):
            progress((done + fraction * size) / total)
            if image.label.panoptic_label:
                yield image
        done += size


def waymo_files(sources: Sequence[Path]) -> dict[Path, int]:
    """Each with the version of the data set that it is from."""
    files = {}
    for source in sources:
        for path in filter(Path.is_file, entries_under(source)):
            with path.open("rb") as file:
                head = file.read(12)
            if head.startswith(b"PAR1"):
                files[path.resolve()] = 2
            elif tfrecord.starts_with_record(head):
                files[path.resolve()] = 1
            # Skipping a broken download would quietly shrink the split.
            elif path == source or ({".tfrecord", ".parquet"} & {*path.suffixes} and path.name[0] != "."):
                raise InvalidLabels(f"{path} is neither a TFRecord nor a Parquet file.")
    return files


def v1_frames(path: Path) -> Iterator[tuple[Frame, float]]:
    """Each with the fraction of the file that has been read."""
    for record, fraction in tfrecord.read_records(path):
        try:
            yield Frame.FromString(record), fraction
        except DecodeError as error:
            raise InvalidLabels(f"{path} holds records that are not Waymo frames.") from error


def v2_rows(path: Path, columns: Sequence[str]) -> Iterator[tuple[dict[str, Any], float]]:
    """A file without the first of the columns is another component of the data set, and gives none."""
    import pyarrow
    import pyarrow.parquet

    try:
        with pyarrow.parquet.ParquetFile(path) as file:
            if columns[0] not in file.schema_arrow.names:
                return
            if lacking := [name for name in columns if name not in file.schema_arrow.names]:
                raise InvalidLabels(f"{path} lacks the column '{lacking[0]}'.")
            rows = (row for batch in file.iter_batches(batch_size=32) for row in batch.to_pylist())
            for number, row in enumerate(rows, start=1):
                yield row, number / file.metadata.num_rows
    except (pyarrow.ArrowException, OSError, ValueError) as error:
        raise _damaged(path, error) from error


def _read_v1(path: Path) -> Iterator[tuple[ImageLabel, float]]:
    for frame, fraction in v1_frames(path):
        for image in frame.images:
            label = image.camera_segmentation_label
            yield ImageLabel(frame.context.name, frame.timestamp_micros, image.name, label), fraction


def _read_v2(path: Path) -> Iterator[tuple[ImageLabel, float]]:
    for row, fraction in v2_rows(path, [_PNG, CONTEXT, TIMESTAMP, CAMERA, _DIVISOR, *_MAPPING]):
        try:
            label = _label_of(row)
        except (ValueError, TypeError) as error:
            raise _damaged(path, error) from error
        yield ImageLabel(row[CONTEXT], row[TIMESTAMP], row[CAMERA], label), fraction


def _label_of(row: dict[str, Any]) -> CameraSegmentationLabel:
    return CameraSegmentationLabel(
        panoptic_label_divisor=row[_DIVISOR],
        panoptic_label=row[_PNG],
        instance_id_to_global_id_mapping=[
            {"local_instance_id": local_id, "global_instance_id": global_id, "is_tracked": is_tracked}
            for local_id, global_id, is_tracked in zip(*(row[name] or [] for name in _MAPPING), strict=True)
        ],
        sequence_id=row.get(f"{_LABEL}sequence_id"),
        num_cameras_covered=row.get(f"{_LABEL}num_cameras_covered"),
    )


def _damaged(path: Path, error: Exception) -> InvalidLabels:
    return InvalidLabels(f"{path} is incomplete or damaged: {error}")
