"""Opens a zip, after a look at its index: zipfile parses all of that at once, whatever it holds."""

import struct
import zipfile
from collections.abc import Callable
from typing import IO, cast

from roadboard import limits
from roadboard.errors import OverLimit
from roadboard.formats.deflate import PackedFile
from roadboard.formats.work_budget import Spend

_ENTRY_START = b"PK\x01\x02"
_ENTRY = struct.Struct("<28xHHH12x")
"""The sizes of the name, the extra fields and the comment that follow it."""
_USUAL_EXTRA_BYTES = 256


class ZipSource(PackedFile):
    def __init__(self, file: IO[bytes], require_members: Callable[[int], None], spend: Spend) -> None:
        super().__init__(file)
        self._require_members, self._spend = require_members, spend
        self._has_index = self._is_paid_for = False

    def open(self) -> zipfile.ZipFile:
        archive = zipfile.ZipFile(cast(IO[bytes], self))
        self._has_index = True
        if sum(entry.compress_size for entry in archive.infolist()) > archive.start_dir:
            raise zipfile.BadZipFile("the files in the zip overlap")
        return archive

    def explain_all(self) -> None:
        self._is_paid_for = True

    def read(self, size: int = -1) -> bytes:
        if self._is_paid_for:
            return self._file.read(size)
        if self._has_index:
            return super().read(size)
        if size > limits.ARCHIVE_INDEX_BYTES:
            limit = limits.readable_size(limits.ARCHIVE_INDEX_BYTES)
            raise OverLimit(f"Its list of files is over the limit of {limit}.")
        data = self._file.read(size)
        start = count = 0
        while data.startswith(_ENTRY_START, start) and start + _ENTRY.size <= len(data):
            name, extra, comment = _ENTRY.unpack_from(data, start)
            start += _ENTRY.size + name + extra + comment
            count += 1
            self._require_members(count)
            if extra > _USUAL_EXTRA_BYTES:
                self._spend(extra // 4, "zip index")
        return data
