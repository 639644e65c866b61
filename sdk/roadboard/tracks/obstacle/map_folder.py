"""The score maps in a folder, where there is no frame list to say which frames they are for."""

import re
from collections import Counter
from collections.abc import Callable
from pathlib import Path, PurePosixPath

from roadboard import limits
from roadboard.dataset.frames import FrameKey, file_place
from roadboard.errors import InvalidSubmission, Problem, RoadboardError
from roadboard.formats.archives import is_os_metadata
from roadboard.formats.buffers import ReusedBuffers
from roadboard.formats.file_types import HEAD_BYTES, file_type
from roadboard.submission.file_choice import REPEATED
from roadboard.submission.frame_names import FrameNames, name_form
from roadboard.tracks.obstacle.map_files import IMAGE_TYPES, MAP_SUFFIXES, READERS, read_map_file
from roadboard.tracks.obstacle.other_files import (
    FORMS,
    OTHER_TYPES,
    PREVIEW_TYPES,
    NoScoreMap,
    other_file,
    unknown_file,
)
from roadboard.tracks.obstacle.proto_codec import SHARD_FORMAT
from roadboard.tracks.obstacle.score_maps import ScoreMap
from roadboard.util.parallel import Progress, parallel_for_each, reporting
from roadboard.util.paths import entries_under
from roadboard.util.problems import Problems


class MapFolder:
    """A map's key has all of its folders, so that the scorer finds its frame as it would in the folder."""

    def __init__(self, folder: Path, out: Path, jobs: int) -> None:
        if not folder.is_dir():
            raise RoadboardError(f"{folder} is not a folder.")
        self.files: dict[FrameKey, tuple[Path, str | None]] = {}
        self._others: list[tuple[FrameKey, Path, Problem]] = []
        """Files that are no valid map. They may be previews, plots, notes or results."""
        self._problems = Problems()
        self._jobs = jobs
        top_folder, out = folder.resolve().name, out.resolve()
        for path in entries_under(folder):
            if path.is_file() and not is_os_metadata(path.as_posix()) and path.resolve() != out:
                self._add(path, file_place(path.relative_to(folder).as_posix(), MAP_SUFFIXES, top_folder))
        if not self.files:
            self._report_others()
            raise RoadboardError(
                "\n- ".join([f"{folder} holds no {FORMS} score map.", *self._problems.lines()])
            )

    @property
    def has_images(self) -> bool:
        return any(kind in IMAGE_TYPES for _, kind in self.files.values())

    def visit(self, take: Callable[[FrameKey, ScoreMap], None], progress: Progress) -> None:
        """A map's values are overwritten once `take` returns."""
        buffers = ReusedBuffers()

        def read(key: FrameKey) -> None:
            path, kind = self.files[key]
            try:
                with path.open("rb") as file:
                    limit = SHARD_FORMAT.frame_bytes_per_pixel * limits.IMAGE_PIXELS
                    score_map = read_map_file(file, kind, path.stat().st_size, limit, allocate=buffers)(None)
            except Problem as problem:
                # A fresh one, since this one's traceback holds the file's bytes.
                self._others.append((key, path, type(problem)(problem.kind, problem.detail)))
                del self.files[key]
            else:
                if not self._problems:
                    take(key, score_map)

        parallel_for_each(reporting(list(self.files), progress), lambda: read, self._jobs)
        self._report_others()
        self._report_images_beside_arrays()
        if self._problems:
            raise InvalidSubmission(self._problems.lines())

    def _add(self, path: Path, key: FrameKey) -> None:
        with path.open("rb") as file:
            kind = file_type(file.read(HEAD_BYTES))
        if kind in READERS:
            if (first := self.files.setdefault(key, (path, kind))[0]) != path:
                self._problems.add(REPEATED, ",".join(key), f"from {first} and {path}")
        elif kind in PREVIEW_TYPES:
            self._others.append((key, path, other_file(kind)))
        elif kind in OTHER_TYPES:
            self._problems.add(other_file(kind).kind, str(path))
        else:
            self._problems.add(unknown_file().kind, str(path))

    def _report_others(self) -> None:
        """Those that lie and are named as a map would be, and are no preview. Where there is no map, all."""
        names = FrameNames({(PurePosixPath(folders).name, name) for folders, name in self.files}, {})
        parents = {PurePosixPath(folders).parent for folders, _ in self.files}
        forms, other_forms = (
            Counter(map(_form, self.files)),
            Counter(_form(key) for key, _, _ in self._others),
        )
        are_numbered = any("0" in form and 2 * count > len(self.files) for form, count in forms.items())
        for key, path, problem in self._others:
            # The scorer passes over `metrics.npz` among numbered frames, since it fits none of them.
            is_stray = are_numbered and _form(key) not in forms
            if self.files and isinstance(problem, NoScoreMap):
                is_note = problem.kind == other_file("text").kind
                is_apart = PurePosixPath(key[0]).parent not in parents
                if is_stray or is_note or is_apart or names.fit(*key):
                    continue
            elif is_stray and (other_forms[_form(key)] == 1 or "0" not in name_form(key[1])):
                continue
            self._problems.add(problem.kind, str(path), problem.detail)

    def _report_images_beside_arrays(self) -> None:
        """As the scorer would, which cannot tell the two apart once they are packed."""
        images = {
            (PurePosixPath(folders).name, name): path
            for (folders, name), (path, kind) in self.files.items()
            if kind in IMAGE_TYPES
        }
        names = FrameNames(images, {})
        for key, (path, kind) in self.files.items() if images else ():
            if kind not in IMAGE_TYPES and (fit := names.fit(*key)):
                frame = fit.frames[0]
                self._problems.add(REPEATED, ",".join(frame), f"from {images[frame]} and {path}")


def _form(key: FrameKey) -> str:
    """Of the name, with its folder's where the name has no number, as in 000008/scores.npy."""
    form = name_form(re.sub(r"\.[A-Za-z]+$", "", key[1]))  # Only a map's own ending has been taken off.
    return form if "0" in form else f"{name_form(PurePosixPath(key[0]).name)}/{form}"
