"""TensorFlow's record files: a length, the data, and a masked CRC-32C of each."""

import struct
from collections.abc import Iterator
from pathlib import Path

import google_crc32c

from roadboard.errors import InvalidLabels

_HEADER_SIZE = 12


def _checksum(data: bytes) -> bytes:
    crc = google_crc32c.value(data)
    return struct.pack("<I", ((crc >> 15 | crc << 17) + 0xA282EAD8) & 0xFFFFFFFF)


def starts_with_record(head: bytes) -> bool:
    return head[8:_HEADER_SIZE] == _checksum(head[:8])


def encode_record(data: bytes) -> bytes:
    length = struct.pack("<Q", len(data))
    return length + _checksum(length) + data + _checksum(data)


def read_records(path: Path) -> Iterator[tuple[bytes, float]]:
    """Each record, with the fraction of the file that has been read."""
    file_size = path.stat().st_size
    incomplete = InvalidLabels(f"{path} is incomplete: it ends inside a record.")
    damaged = InvalidLabels(f"{path} is damaged: a record's checksum is wrong.")
    with path.open("rb") as file:
        while header := file.read(_HEADER_SIZE):
            if len(header) < _HEADER_SIZE:
                raise incomplete
            if not starts_with_record(header):
                raise damaged
            (size,) = struct.unpack_from("<Q", header)
            if file.tell() + size + 4 > file_size:
                raise incomplete
            data = file.read(size)
            if file.read(4) != _checksum(data):
                raise damaged
            yield data, file.tell() / file_size
