"""Streams frames into one protobuf shard."""

from pathlib import Path
from types import TracebackType
from typing import Self

from google.protobuf.message import Message

from roadboard import limits
from roadboard.errors import RoadboardError
from roadboard.formats import protobuf_wire
from roadboard.submission.info import SubmissionInfo
from roadboard.submission.shard_reader import FRAME_IN_LIST


class ShardWriter:
    """Writes a submission frame by frame. The file gets its name only once it is whole."""

    def __init__(self, path: Path, info: SubmissionInfo, frame_list_field: int) -> None:
        header = info.to_header().SerializeToString()
        if len(header) > limits.HEADER_BYTES:
            limit = limits.readable_size(limits.HEADER_BYTES)
            raise RoadboardError(f"The names, authors and description are over the limit of {limit}.")
        if path.is_dir() or not path.parent.is_dir():
            raise RoadboardError(f"{path} must name a file in a folder that exists.")
        self._path = path
        self._frame_list_field = frame_list_field
        self._partial = path.with_name(f"{path.name}.partial")
        self._file = self._partial.open("wb")
        self._file.write(header)

    @property
    def size(self) -> int:
        """The bytes written so far."""
        return self._file.tell()

    def write_frame(self, frame: Message) -> None:
        # Protobuf merges a message field that repeats, so a list per frame reads as one long list.
        frame_list = protobuf_wire.length_delimited(FRAME_IN_LIST, frame.SerializeToString())
        self._file.write(protobuf_wire.length_delimited(self._frame_list_field, frame_list))

    def close(self) -> None:
        """Finishes the file and gives it its name. A `with` block does that, or on an error deletes it."""
        if not self._file.closed:
            self._file.close()
            self._partial.replace(self._path)

    def __enter__(self) -> Self:
        return self

    def __exit__(
        self, kind: type[BaseException] | None, error: BaseException | None, traceback: TracebackType | None
    ) -> None:
        if error is None:
            self.close()
        else:
            self._file.close()
            self._partial.unlink(missing_ok=True)
