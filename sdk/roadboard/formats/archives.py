"""Streams the files of a submission, be it one file, a folder, a tar, a tar.gz or a zip.

Nothing is unpacked to disk, and a member's path is only ever a label.
"""

import functools
import io
import re
import stat
import zipfile
import zlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path, PurePosixPath
from typing import IO, Any, cast

from isal import igzip, isal_zlib

from roadboard import limits
from roadboard.errors import OverLimit, RoadboardError
from roadboard.formats import deflate64
from roadboard.formats.deflate import PackedFile, UnpackedStream, unpacks_too_far
from roadboard.formats.file_array import FileVersion
from roadboard.formats.file_types import HEAD_BYTES, NPZ, file_type
from roadboard.formats.tar_reader import TarReader
from roadboard.formats.work_budget import WorkBudget
from roadboard.formats.zip_entries import open_entry
from roadboard.formats.zip_reader import ZipSource
from roadboard.util.paths import entries_under
from roadboard.util.problems import Problems

INCOMPLETE = "Incomplete files, cut off before their end"
DAMAGED = "Damaged archives"
_LINK = "Links or devices in place of files"
_LITTER = re.compile(r"\._.*|\.ds_store|thumbs\.db|desktop\.ini|readme\.(pdf|docx?|odt|pages)", re.IGNORECASE)
_TAR_BOOKKEEPING = (b"D", b"V")
"""GNU tar's incremental folders and volume labels."""
_LITTER_FOLDERS = {"__MACOSX", ".git", ".ipynb_checkpoints"}
_BUFFER_BYTES = 1 << 14
"""Small, since other threads wait while one fills it."""
_WHOLE_FILE = "the file"
_NAME_BYTES_PER_STEP = 16
_DAMAGE = (
    igzip.BadGzipFile,
    isal_zlib.error,
    zipfile.BadZipFile,
    zlib.error,
    NotImplementedError,
    OverflowError,
    IndexError,
    ValueError,
)


class BrokenArchive(Exception):
    """The container failed, so nothing after this point can be read."""

    def __init__(self, kind: str, detail: str = "") -> None:
        self.kind = kind
        self.detail = detail


@dataclass(frozen=True)
class ArchiveMember:
    """One file, readable until the next one is asked for."""

    name: str
    stream: io.BufferedReader
    type: str | None
    """See `file_types.file_type`."""
    size: int | None
    """None where the file is the whole submission."""
    on_disk: FileVersion | None = None
    """Set in a folder."""

    @property
    def is_whole_submission(self) -> bool:
        return self.size is None


class Archive:
    def __init__(
        self, path: Path, member_limit: int, unpacked_limit: int, problems: Problems, budget: WorkBudget
    ) -> None:
        self._path = path
        self._budget = budget
        self._problems = problems
        self._unpacked_limit = unpacked_limit
        self._member_limit = member_limit
        self._member_count = 0
        self._unpacked = 0

    def members(self) -> Iterator[ArchiveMember]:
        """Every file but OS litter. Iterating and reading may raise BrokenArchive and OverLimit."""
        if self._path.is_dir():
            yield from self._folder()
            return
        if not self._path.is_file():
            raise RoadboardError(f"{self._path} is not a file or a folder. A pipe cannot be scored.")
        self._budget.note_file(self._path.stat().st_size)
        with self._path.open("rb") as file:
            kind = file_type(file.read(HEAD_BYTES))
            file.seek(0)
            if kind in ("zip", NPZ):
                yield from self._zip(file)
            elif kind == "tar":
                yield from self._tar(file)
            elif kind == "gzip":
                yield from self._gzip(file)
            else:
                self._count(self._path.stat().st_size)
                yield _member(_WHOLE_FILE, file, size=None)

    def _count(self, size: int, members: int = 1) -> None:
        self._member_count += members
        self._unpacked += size
        self._require_members(self._member_count)
        if self._unpacked > self._unpacked_limit:
            raise unpacks_too_far(self._unpacked_limit)
        self._budget.finding.earn(limits.FINDING_STEPS_PER_ITEM * members)

    def _require_members(self, count: int) -> None:
        if count > self._member_limit:
            raise OverLimit(
                f"It has more than this split's limit of {self._member_limit:,} files and folders."
            )

    def _is_litter(self, name: str) -> bool:
        self._budget.finding.spend(len(name) // _NAME_BYTES_PER_STEP, "file names")
        return is_os_metadata(name)

    def _folder(self) -> Iterator[ArchiveMember]:
        paths = []
        for path in entries_under(self._path):
            name, status = "/".join(path.parts[len(self._path.parts) :]), path.stat()
            is_file = stat.S_ISREG(status.st_mode)
            self._count(status.st_size if is_file else 0)
            if is_file and not is_os_metadata(name):
                paths.append((name, path, status.st_size))
        self._budget.note_file(self._unpacked)
        for name, path, size in sorted(paths):
            with path.open("rb") as file:
                version = FileVersion.of(path, file)
                yield replace(_member(name, file, size), on_disk=version)

    def _zip(self, file: IO[bytes]) -> Iterator[ArchiveMember]:
        packed = ZipSource(file, self._require_members, self._budget.finding.spend)
        with ARCHIVE_ERRORS:
            if not zipfile.is_zipfile(file):
                raise BrokenArchive(INCOMPLETE, "the index at the end of the zip is missing")
            archive = packed.open()
        entries = archive.infolist()
        openers: dict[int, Callable[[zipfile.ZipInfo], IO[bytes]]] = {
            **dict.fromkeys(
                (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED), functools.partial(open_entry, archive)
            ),
            deflate64.METHOD: deflate64.Deflate64Zip(archive, self._budget).open,
        }
        self._count(sum(entry.file_size for entry in entries), len(entries))
        for entry in entries:
            # Windows PowerShell writes backslashes.
            name = entry.filename.replace("\\", "/")
            if name.endswith("/") or self._is_litter(name):
                continue
            if stat.S_ISLNK(entry.external_attr >> 16):
                self._problems.add(_LINK, name)
            elif entry.flag_bits & 1:
                self._problems.add("Files locked with a password", name)
            elif entry.compress_type not in openers:
                # zipfile unpacks the other methods without a bound on memory.
                self._problems.add(
                    "Files compressed by a method other than zip's usual Deflate or Deflate64", name
                )
            elif not 0 <= entry.header_offset < archive.start_dir:
                raise BrokenArchive(DAMAGED, "the zip's index points outside the file")
            else:
                with ARCHIVE_ERRORS:
                    stream = openers[entry.compress_type](entry)
                packed.explain(limits.KIB + len(name))  # The entry's own header.
                with stream:
                    yield _member(name, self._unpacked_from(stream, packed), entry.file_size)

    def _gzip(self, file: IO[bytes]) -> Iterator[ArchiveMember]:
        packed = PackedFile(file)
        with igzip.IGzipFile(fileobj=cast(IO[bytes], packed)) as unzipped:
            whole = _member(_WHOLE_FILE, self._unpacked_from(cast(IO[bytes], unzipped), packed), size=None)
            if whole.type != "tar":
                yield whole
                return
            yield from self._tar(whole.stream)
            # gzip checks its checksum only at the very end.
            while whole.stream.read(limits.MIB):
                pass

    def _unpacked_from(self, source: IO[bytes], packed: PackedFile) -> io.RawIOBase:
        return UnpackedStream(source, packed, self._budget, self._unpacked_limit)

    def _tar(self, file: io.BufferedReader) -> Iterator[ArchiveMember]:
        with ARCHIVE_ERRORS:
            for entry, content in TarReader(file, self._budget).entries():
                self._count(entry.size)
                if entry.isdir() or entry.type in _TAR_BOOKKEEPING or self._is_litter(entry.name):
                    continue
                if entry.isreg():
                    yield _member(entry.name, content, entry.size)
                else:
                    self._problems.add(_LINK, entry.name, "pack with `tar --dereference --hard-dereference`")


def is_os_metadata(name: str) -> bool:
    path = PurePosixPath(name)
    return bool(_LITTER.fullmatch(path.name) or _LITTER_FOLDERS & {*path.parts})


def _member(name: str, source: io.RawIOBase | io.BufferedReader, size: int | None) -> ArchiveMember:
    with ARCHIVE_ERRORS:
        head = source.read(HEAD_BYTES) or b""
    stream: io.BufferedReader = io.BufferedReader(_MemberStream(head, source), _BUFFER_BYTES)
    return ArchiveMember(name, stream, file_type(head), size)


class _ArchiveErrors:
    """Blames the file for what the unpackers raise. A failing disk raises plain OSError, which passes.

    Not a generator, which would cost several times as much around each read.
    """

    def __enter__(self) -> None:
        pass

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        if error is None:
            return
        if isinstance(error, EOFError):
            raise BrokenArchive(INCOMPLETE) from error
        if isinstance(error, _DAMAGE):
            raise BrokenArchive(DAMAGED, str(error)) from error


ARCHIVE_ERRORS = _ArchiveErrors()


class _MemberStream(io.RawIOBase):
    """The head that told the type, then the rest. Seeking back in a gzip stream would start it over."""

    def __init__(self, head: bytes, source: io.RawIOBase | io.BufferedReader) -> None:
        self._head = io.BytesIO(head)
        self._source = source

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        if size := self._head.readinto(buffer):
            return size
        with ARCHIVE_ERRORS:
            return self._source.readinto(buffer) or 0
