"""Walks a protobuf message field by field, so that its size is not bound by memory or by 2 GB."""

import io
from collections.abc import Iterator
from typing import NamedTuple

VARINT, FIXED64, LENGTH, FIXED32 = 0, 1, 2, 5
_FIXED_SIZES = {FIXED64: 8, FIXED32: 4}


class Malformed(Exception):
    """These bytes are not a protobuf message."""


class CutOff(Malformed):
    """The stream ended inside a field."""


class Field(NamedTuple):
    number: int
    wire_type: int
    size: int
    """Bytes of payload that follow in the stream; 0 for a varint."""
    varint: int = 0

    def encode(self, payload: bytes = b"") -> bytes:
        """The field as it stands on the wire."""
        prefix = {VARINT: self.varint, LENGTH: self.size}.get(self.wire_type)
        return (
            _varint(self.number << 3 | self.wire_type)
            + (b"" if prefix is None else _varint(prefix))
            + payload
        )


def length_delimited(number: int, payload: bytes) -> bytes:
    return Field(number, LENGTH, len(payload)).encode(payload)


def _varint(value: int) -> bytes:
    groups = bytearray()
    while value > 0x7F:
        groups.append(value & 0x7F | 0x80)
        value >>= 7
    return bytes([*groups, value])


def fields_of(message: bytes) -> Iterator[Field]:
    """Of a message in memory, without copying their payloads."""
    return WireReader(io.BufferedReader(io.BytesIO(message), 64)).fields(len(message))


class WireReader:
    def __init__(self, stream: io.BufferedReader) -> None:
        self._stream = stream
        self._position = 0

    def fields(self, size: int | None = None) -> Iterator[Field]:
        """The fields in the next `size` bytes, or up to the end. A payload that is left unread is skipped."""
        end = None if size is None else self._position + size
        while self._stream.peek(1) if end is None else self._position < end:
            field = self._field()
            field_end = self._position + field.size
            if end is not None and field_end > end:
                raise Malformed
            yield field
            # Within a known size, since a seek would not notice the end of the stream.
            if end is not None and self._position < field_end and self._stream.seekable():
                self._stream.seek(field_end - self._position, io.SEEK_CUR)
                self._position = field_end
            while self._position < field_end:
                self.read(min(field_end - self._position, 1 << 20))

    def read(self, size: int) -> bytes:
        data = self._stream.read(size)
        if len(data) < size:
            raise CutOff
        self._position += size
        return data

    def is_at(self, start: bytes) -> bool:
        return self._stream.peek(1).startswith(start)

    def _field(self) -> Field:
        number, wire_type = divmod(self._read_varint(), 8)
        if not 0 < number < 1 << 29:
            raise Malformed
        if wire_type == LENGTH:
            return Field(number, wire_type, self._read_varint())
        if wire_type == VARINT:
            return Field(number, wire_type, 0, self._read_varint())
        if wire_type in _FIXED_SIZES:
            return Field(number, wire_type, _FIXED_SIZES[wire_type])
        raise Malformed

    def _read_varint(self) -> int:
        value = 0
        for shift in range(0, 70, 7):
            byte = self.read(1)[0]
            value |= (byte & 0x7F) << shift
            if byte < 0x80:
                return value
        raise Malformed
