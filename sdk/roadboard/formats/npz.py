"""Reads the one array in a stranger's .npz file, which is a zip of .npy files."""

import io
import math
import zipfile
from collections.abc import Callable
from typing import Any, cast

import numpy as np
from numpy.typing import NDArray

from roadboard.errors import Problem
from roadboard.formats.archives import ARCHIVE_ERRORS, INCOMPLETE, BrokenArchive
from roadboard.formats.buffers import Allocate
from roadboard.formats.deflate import spend_on_inflating_bytes
from roadboard.formats.file_types import HEAD_BYTES
from roadboard.formats.npy import NpyHeader
from roadboard.formats.work_budget import Spend
from roadboard.formats.zip_entries import open_entry
from roadboard.formats.zip_reader import ZipSource

_DAMAGED = "Damaged .npz files"
_STEPS_PER_ARRAY = 16
_NAMES_SHOWN = 8


def read_npz(
    data: bytes | memoryview, spend: Spend, vet: Callable[[NpyHeader], tuple[int, ...]], allocate: Allocate
) -> NDArray[Any]:
    """`vet` sees the array's header before the rest is unpacked, and gives its shape or raises Problem."""
    source = ZipSource(io.BytesIO(data), lambda count: spend(_STEPS_PER_ARRAY, ".npz files"), spend)
    try:
        with ARCHIVE_ERRORS:
            archive = source.open()
            entry = _only_entry(archive)
            if entry.compress_type == zipfile.ZIP_DEFLATED:
                spend_on_inflating_bytes(entry.compress_size, spend)
            source.explain_all()  # That has paid for it.
            with open_entry(archive, entry) as stream:
                head = stream.read(HEAD_BYTES)
                header = NpyHeader.parse(head, spend)
                shape = vet(header)
                if entry.file_size > header.size + math.prod(shape) * header.dtype.itemsize:
                    raise Problem(_DAMAGED, "it holds more than its array")
                # A byte to spare, so that the end is found and the checksum tested.
                whole = allocate("scores", (entry.file_size + 1,), np.uint8).data
                whole[: len(head)] = head
                size = len(head) + cast(Any, stream).readinto(whole[len(head) :])
                return header.array(whole[:size], shape)
    except BrokenArchive as broken:
        raise Problem(INCOMPLETE if broken.kind == INCOMPLETE else _DAMAGED, broken.detail) from None


def _only_entry(archive: zipfile.ZipFile) -> zipfile.ZipInfo:
    entries = archive.infolist()
    if len(entries) != 1:
        names = [entry.filename.removesuffix(".npy") for entry in entries[:_NAMES_SHOWN]]
        raise Problem(
            ".npz files with several arrays. Save only the scores, with `np.savez_compressed(path, scores)`",
            f"it has {', '.join(names)}{', …' * (len(entries) > len(names))}",
        )
    [entry] = entries
    is_usual = entry.compress_type in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED) and not entry.flag_bits & 1
    if not is_usual or not 0 <= entry.header_offset < archive.start_dir:
        raise Problem(_DAMAGED, "NumPy did not write it")
    return entry
