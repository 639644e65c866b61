"""Streams frames out of protobuf shards. All tracks share the message around the frames."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Generic, TypeVar

from google.protobuf.message import DecodeError, Message

from roadboard import limits
from roadboard.dataset.frames import FrameKey
from roadboard.errors import OverLimit, Problem
from roadboard.formats import protobuf_wire
from roadboard.formats.archives import INCOMPLETE, ArchiveMember
from roadboard.formats.work_budget import Spend
from roadboard.submission.info import SubmissionInfo
from roadboard.submission.reader import SubmissionReader
from roadboard.v1.header_pb2 import SubmissionHeader

FrameMessage = TypeVar("FrameMessage", bound=Message)

_HEADER_TYPES = {
    **dict.fromkeys(range(1, 7), protobuf_wire.LENGTH),
    7: protobuf_wire.VARINT,
    8: protobuf_wire.FIXED32,
}
FRAME_IN_LIST = 1
_LIST_START = bytes([FRAME_IN_LIST << 3 | protobuf_wire.LENGTH])

FIELDS = "protobuf fields"
_STEPS_PER_FIELD = 4
_STEPS_PER_FRAME = 12
_TEXT_BYTES_PER_STEP = 16


def _vet_flat_frame(data: bytes, spend: Spend) -> None:
    for _ in protobuf_wire.fields_of(data):
        spend(_STEPS_PER_FIELD, FIELDS)


@dataclass(frozen=True)
class ShardFormat(Generic[FrameMessage]):
    message_name: str
    accepted: str
    """What the track takes, to end the words "files that are not"."""
    frame_list_field: int
    frame_type: type[FrameMessage]
    frame_key: Callable[[FrameMessage], FrameKey]
    frame_bytes_per_pixel: int
    """With the split's largest image, this bounds one frame's message."""
    vet_frame: Callable[[bytes, Spend], None] = _vet_flat_frame
    """Pays for a frame's fields before they are parsed. The default is for frames that nest no message."""
    declares_resize: Callable[[FrameMessage], bool] = lambda frame: False


class ShardReader(Generic[FrameMessage]):
    def __init__(self, shard_format: ShardFormat[FrameMessage], submission_reader: SubmissionReader) -> None:
        self._format = shard_format
        self._submission_reader = submission_reader
        self._spend = submission_reader.budget.finding.spend
        self._field_count = 0
        largest = max(frame.height * frame.width for frame in submission_reader.frames)
        self.frame_limit = max(limits.FRAME_BASE_BYTES, shard_format.frame_bytes_per_pixel * largest)
        self._unreadable = f"Files that are not {shard_format.accepted}"

    def frames(self, member: ArchiveMember) -> Iterator[tuple[FrameKey, FrameMessage]]:
        """The member's frames, each with its name."""
        if member.type == "text":
            if member.is_whole_submission:
                raise Problem(self._unreadable, "it is plain text" if member.stream.peek() else "it is empty")
            return
        if member.type:
            track = self._submission_reader.options.track_of_file_type.get(member.type)
            if track and not member.is_whole_submission:
                raise Problem(f"{self._unreadable}, but seem meant for the {track} track", member.type)
            takes = "; send a protobuf file, or a tar, tar.gz or zip" * member.is_whole_submission
            raise Problem(self._unreadable, f"it is a {member.type} file{takes}")
        try:
            yield from self._read(member)
        except protobuf_wire.CutOff:
            raise Problem(INCOMPLETE) from None
        except (protobuf_wire.Malformed, DecodeError):
            raise Problem(self._unreadable, "it does not parse") from None

    def _read(self, member: ArchiveMember) -> Iterator[tuple[FrameKey, FrameMessage]]:
        reader = protobuf_wire.WireReader(member.stream)
        header = bytearray()
        recognised = False
        track_of_field = self._submission_reader.options.track_of_field
        try:
            for field in self._counted(reader.fields()):
                if field.number == self._format.frame_list_field and field.wire_type == protobuf_wire.LENGTH:
                    recognised = True
                    yield from self._frame_list(reader, field.size)
                elif (
                    field.number in track_of_field
                    and field.number not in _HEADER_TYPES
                    and field.wire_type == protobuf_wire.LENGTH
                    and reader.is_at(_LIST_START)
                ):
                    raise Problem(f"Files meant for the {track_of_field[field.number]} track")
                elif field.number in _HEADER_TYPES:
                    header += self._header_field(reader, field, room=limits.HEADER_BYTES - len(header))
                    recognised = True
                elif field.size > self.frame_limit:
                    raise protobuf_wire.Malformed  # Unknown fields are skipped, but not for minutes on end.
        except protobuf_wire.CutOff:
            # Arbitrary bytes often look like one field that is longer than the file.
            if recognised:
                raise
        if not recognised:
            raise protobuf_wire.Malformed
        self._submission_reader.infos.add(
            member.name, SubmissionInfo.from_header(SubmissionHeader.FromString(bytes(header)))
        )

    def _frame_list(
        self, reader: protobuf_wire.WireReader, size: int
    ) -> Iterator[tuple[FrameKey, FrameMessage]]:
        for field in self._counted(reader.fields(size)):
            if (field.number, field.wire_type) != (FRAME_IN_LIST, protobuf_wire.LENGTH):
                raise protobuf_wire.Malformed
            if field.size > self.frame_limit:
                limit = limits.readable_size(self.frame_limit)
                raise Problem(f"Files with a frame over the limit of {limit}")
            self._submission_reader.budget.note_frame(field.size)
            message = self._parse_frame(reader.read(field.size))
            key = self._format.frame_key(message)
            self._spend(_STEPS_PER_FRAME + sum(map(len, key)) // _TEXT_BYTES_PER_STEP, "frames")
            self._submission_reader.declares_resize |= self._format.declares_resize(message)
            yield key, message

    def claimed_frames(self, member: ArchiveMember) -> Iterator[tuple[int, FrameMessage]]:
        """Only those that the split asks for, each with its number in the split."""
        for key, message in self.frames(member):
            if (number := self._submission_reader.claim(key)) is not None:
                yield number, message

    def _header_field(self, reader: protobuf_wire.WireReader, field: protobuf_wire.Field, room: int) -> bytes:
        if field.wire_type != _HEADER_TYPES[field.number] or field.size > self.frame_limit:
            raise protobuf_wire.Malformed
        payload = reader.read(field.size)
        if field.number == FRAME_IN_LIST and self._is_frame(payload):
            raise Problem(f"Bare frame lists, without the {self._format.message_name} around them")
        if field.size > room:
            limit = limits.readable_size(limits.HEADER_BYTES)
            raise Problem(f"Files whose names, authors and description are over the limit of {limit}")
        self._spend(_STEPS_PER_FIELD + field.size // _TEXT_BYTES_PER_STEP, "names and descriptions")
        return field.encode(payload)

    def _is_frame(self, payload: bytes) -> bool:
        try:
            return len(self._parse_frame(payload).ListFields()) > 2
        except (DecodeError, protobuf_wire.Malformed):
            return False

    def _parse_frame(self, data: bytes) -> FrameMessage:
        self._format.vet_frame(data, self._spend)
        return self._format.frame_type.FromString(data)

    def _counted(self, fields: Iterator[protobuf_wire.Field]) -> Iterator[protobuf_wire.Field]:
        for field in fields:
            self._spend(_STEPS_PER_FIELD, FIELDS)
            self._field_count += 1
            if self._field_count > limits.PROTOBUF_FIELDS:
                raise OverLimit(
                    f"It has more than the limit of {limits.PROTOBUF_FIELDS:,} frames and fields."
                )
            yield field
