"""A prepared truth as one file, on its way to or from a site."""

import shutil
import tarfile
from collections.abc import Iterator
from pathlib import Path, PurePosixPath

from roadboard.dataset.images import IMAGE_FILES, IMAGE_INDEX
from roadboard.dataset.truth import MANIFEST, RECORDS, Truth
from roadboard.errors import InvalidLabels
from roadboard.formats.archives import Archive, BrokenArchive
from roadboard.formats.work_budget import WorkBudget
from roadboard.limits import ARCHIVE_BASE_MEMBERS, IMAGE_PIXELS, MIB
from roadboard.util.problems import Problems

_LARGEST_MANIFEST = 256 * MIB
_LARGEST_RECORD = 16 * IMAGE_PIXELS


def tar_of_truth(truth: Truth, folder_name: str) -> tuple[int, Iterator[bytes]]:
    """Its size and its bytes. Images are left out."""
    entries = []
    for name in (MANIFEST, RECORDS):
        header = tarfile.TarInfo(f"{folder_name}/{name}")
        facts = (truth.path / name).stat()
        header.size, header.mtime = facts.st_size, int(facts.st_mtime)
        entries.append((header.tobuf(), name, header.size, bytes(-header.size % tarfile.BLOCKSIZE)))
    end = bytes(2 * tarfile.BLOCKSIZE)

    def blocks() -> Iterator[bytes]:
        for head, name, _, padding in entries:
            yield head
            with (truth.path / name).open("rb") as file:
                while block := file.read(MIB):
                    yield block
            yield padding
        yield end

    return sum(len(head) + size + len(padding) for head, _, size, padding in entries) + len(end), blocks()


def unpack_truth(source: Path, out: Path, size_limit: int) -> Truth:
    """From a zip, tar or tar.gz, at any depth, into the empty folder `out`. A folder is used where it is."""
    if source.is_dir():
        return Truth(source)
    budget = WorkBudget(frames=0, split_bytes=size_limit, frame_bytes=size_limit)
    try:
        for member in Archive(source, ARCHIVE_BASE_MEMBERS, size_limit, Problems(), budget).members():
            name = PurePosixPath(member.name).name
            if name not in (MANIFEST, RECORDS, IMAGE_INDEX, IMAGE_FILES):
                continue
            if (out / name).exists():
                raise InvalidLabels(
                    "The archive holds more than one prepared truth. Give each split its own."
                )
            budget.note_frame(member.size or 0)
            with (out / name).open("wb") as file:
                shutil.copyfileobj(member.stream, file, MIB)
    except BrokenArchive:
        raise InvalidLabels("The archive is damaged, or cut off before its end.") from None
    if not ((out / MANIFEST).exists() and (out / RECORDS).exists()):
        raise InvalidLabels(
            "This is no archive of a prepared truth. Run `roadboard import` on the labels, and zip the "
            f"folder that it writes, with {MANIFEST} and {RECORDS}."
        )
    are_small = all(index.stat().st_size <= _LARGEST_MANIFEST for index in out.glob("*.json"))
    if are_small and _is_sound(truth := Truth(out)):
        return truth
    raise InvalidLabels("The prepared truth in the archive is damaged. Import it again.")


def _is_sound(truth: Truth) -> bool:
    """The hash vouches for none of the offsets, nor for any type."""
    stored = (truth.path / RECORDS).stat().st_size
    return bool(truth.frames) and all(
        list(map(type, (*frame, *record))) == [str, str, int, int, int, int, int, str]
        and 0 <= record.offset <= record.offset + record.stored_size <= stored
        and 0 <= record.size <= _LARGEST_RECORD
        for frame, record in zip(truth.frames, truth.records, strict=True)
    )
