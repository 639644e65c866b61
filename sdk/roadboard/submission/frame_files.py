"""Reads a submission that has one file for each frame."""

from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from google.protobuf.message import DecodeError

from roadboard import limits
from roadboard.dataset.frames import Frame, file_place
from roadboard.errors import Problem
from roadboard.formats.archives import ArchiveMember
from roadboard.submission.file_choice import FileChoice
from roadboard.submission.info import SubmissionInfo
from roadboard.submission.reader import FRAME_FILE_TYPES, ReadOptions, Receipt, SubmissionReader
from roadboard.v1.header_pb2 import SubmissionHeader

HEADER_FILE = "method.binproto"
"""A SubmissionHeader beside the frames, which names the method."""


def read_frame_files(
    frames: Sequence[Frame],
    submission: Path,
    options: ReadOptions,
    suffixes: Collection[str],
    visit: Callable[[int, bytes], object],
    bytes_per_pixel: int = 8,
) -> Receipt:
    """Reads a folder, tar, tar.gz or zip of files named SEQUENCE/FRAME.SUFFIX, at any depth.

    A path may also have the two names among other words, by the rule in docs/formats.md. It reports missing
    and repeated frames, frames of the challenge's other splits, damaged archives and input past the limits.
    It takes the method's name from a `method.binproto`, and passes over other files and over frames that
    the split does not ask for.

    Args:
        frames: The split's frames.
        submission: The folder or archive.
        options: As given to the track's `check` or `score`.
        suffixes: The files' endings in lower case, such as `[".npy"]`.
        visit: Called once for each frame, with its index in `frames` and its file's bytes, in no set
            order. It raises `Problem` if the file is not valid, and reading goes on.
        bytes_per_pixel: The most that a valid file takes. A file may always have 16 MiB.

    Raises:
        InvalidSubmission: With every fault that was found.

    Example:
        >>> read_frame_files(frames, submission, options, [".npy"], lambda n, data: decode_npy(data))
    """
    reader = SubmissionReader(submission, frames, options, bytes_per_pixel)
    choice = FileChoice(reader, min(suffixes, default=""))
    top_folder = submission.resolve().name if submission.is_dir() else ""
    layout = f"SEQUENCE/FRAME{' or '.join(suffixes)}"

    def read(member: ArchiveMember) -> Iterator[tuple[int, bytes]]:
        if member.size is None:
            raise Problem("A single file", f"send a folder, tar, tar.gz or zip of {layout}")
        place = file_place(member.name, suffixes, top_folder)
        is_header = member.name.rpartition("/")[2] == HEADER_FILE and member.size <= limits.HEADER_BYTES
        if is_header and not choice.fits(member, place):
            reader.budget.finding.spend(member.size, "names and descriptions")
            with suppress(DecodeError):
                header = SubmissionHeader.FromString(member.stream.read())
                reader.infos.add(member.name, SubmissionInfo.from_header(header))
            return
        if not member.name.lower().endswith(tuple(suffixes)):
            choice.pass_over(member, place, Problem(f"Files that are not {' or '.join(suffixes)}"))
            return
        if member.type not in FRAME_FILE_TYPES:  # The reader has counted those.
            reader.budget.note_frame(member.size)
        number = choice.claim(member, place)
        if number is None or not options.wants(number):
            return
        pixels = frames[number].height * frames[number].width
        limit = max(limits.FRAME_BASE_BYTES, bytes_per_pixel * pixels + limits.FRAME_WRAPPING_BYTES)
        if member.size > limit:
            raise Problem(f"Files over the limit of {limits.readable_size(limit)} for one frame")
        yield number, member.stream.read()

    def read_all() -> None:
        for number, data in choice.read_members(read):
            try:
                visit(number, data)
            except Problem as problem:
                reader.problems.add(problem.kind, str(frames[number]), problem.detail)

    return reader.run(read_all)
