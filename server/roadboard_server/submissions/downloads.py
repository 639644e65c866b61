"""Submitted files on their way out, singly or in a tar. None is ever held in memory."""

import re
import tarfile
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from itertools import chain
from typing import NamedTuple, Self

from roadboard.tables.spreadsheet import csv_text
from roadboard_server.errors import Gone
from roadboard_server.storage.base import BlobStore
from roadboard_server.submissions.models import Submission
from roadboard_server.times import utc_now

_SUFFIXES = {rb"\x1f\x8b": ".tar.gz", rb"PK\x03\x04": ".zip", rb".{257}ustar": ".tar"}
_COLUMNS = ["file", "sha256", "size", "rank", "team", "method", "visibility", "submission_id", "note"]
_NOT_KEPT = "The site no longer keeps this submission's file."


class Download(NamedTuple):
    name: str
    """Made of ids and slugs, and never of a team's text."""
    size: int | None
    blocks: Iterator[bytes]


@dataclass(frozen=True)
class StoredFile:
    """What a download needs of a submission, once the transaction has ended."""

    submission_id: str
    key: str | None
    size: int
    sha256: str
    submitted_at: datetime
    team: str | None
    method: str | None
    visibility: str
    rank: int | None

    @classmethod
    def of(cls, submission: Submission, rank: int | None = None) -> Self:
        file = submission.id, submission.blob_key, submission.size, submission.sha256
        team = submission.team.name if submission.team else None
        return cls(*file, submission.submitted_at, team, submission.method, submission.visibility, rank)


def open_file(blobs: BlobStore, file: StoredFile) -> Download:
    """It reads the first block, so that a refusal comes before an answer has begun."""
    if file.key:
        with suppress(FileNotFoundError):
            blocks = blobs.blocks(file.key)
            first = next(blocks, b"")
            suffixes = (suffix for start, suffix in _SUFFIXES.items() if re.match(start, first, re.DOTALL))
            return Download(
                file.submission_id + next(suffixes, ".binproto"), file.size, chain([first], blocks)
            )
    raise Gone(f"{_NOT_KEPT} Its SHA-256 was {file.sha256}.")


def archive_of(blobs: BlobStore, folder: str, files: Sequence[StoredFile]) -> Download:
    """With `files.csv`, which also lists those that are no longer kept."""

    def blocks() -> Iterator[bytes]:
        rows = []
        for file in files:
            try:
                download = open_file(blobs, file)
            except Gone:
                name, note = "", _NOT_KEPT
            else:
                name, note = download.name, ""
                yield from _member(f"{folder}/{name}", file.size, file.submitted_at, download.blocks)
            about = file.rank, file.team, file.method, file.visibility, file.submission_id
            rows.append([name, file.sha256, file.size, *about, note])
        table = csv_text(_COLUMNS, rows).encode()
        yield from _member(f"{folder}/files.csv", len(table), utc_now(), [table])
        yield bytes(2 * tarfile.BLOCKSIZE)

    return Download(f"{folder}.tar", None, blocks())


def _member(name: str, size: int, time: datetime, blocks: Iterable[bytes]) -> Iterator[bytes]:
    header = tarfile.TarInfo(name)
    header.size, header.mtime = size, int(time.timestamp())
    yield header.tobuf()
    yield from blocks
    yield bytes(-size % tarfile.BLOCKSIZE)
