"""A folder of saved pictures. A list in it tells them from the user's own files."""

import hashlib
import json
import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from roadboard.dataset.frames import FrameKey
from roadboard.errors import RoadboardError
from roadboard.tracks.diagnostics import OVERVIEW
from roadboard.util.paths import scratch_for

LIST = ".roadboard-pictures.json"
_LONGEST_PART = 90
"""In bytes. Most file systems allow a name 255."""


def safe_name(text: str) -> str:
    """For any file system and any shell."""
    name = re.sub(r"[^\w.-]+", "-", unicodedata.normalize("NFC", text)).lstrip(".-")
    return name.encode()[:_LONGEST_PART].decode(errors="ignore") or "_"


def stems_of(keys: Sequence[FrameKey]) -> dict[FrameKey, str]:
    """SEQUENCE_FRAME. Those that would be alike, even where case does not count, end in a checksum."""
    stems = {key: "_".join(map(safe_name, key)) for key in keys}
    uses = Counter(stem.casefold() for stem in stems.values())
    return {
        key: stem if uses[stem.casefold()] == 1 else f"{stem}~{_digest(json.dumps(key).encode())[:12]}"
        for key, stem in stems.items()
    }


class PictureFolder:
    """Raises RoadboardError at once if pictures of these frames could not be saved in it."""

    def __init__(self, path: Path, frames: Sequence[FrameKey], submission: Path) -> None:
        self._path, self.stems = path, stems_of(frames)
        if path.resolve().is_relative_to(submission.resolve()):
            raise RoadboardError(
                f"The pictures in {path} would become part of the submission. Name a folder outside of it."
            )
        if (path.exists() or path.is_symlink()) and not path.is_dir():
            raise RoadboardError(f"{path} is not a folder. Name a folder for the pictures.")
        try:
            with scratch_for(path):
                pass
        except OSError as error:
            raise RoadboardError(f"No pictures can be saved in {path}: {error.strerror}.") from None
        stems, listed = set(self.stems.values()), self._listed()
        likely = (name for name in listed if name.rpartition("_")[0] in stems)
        self._require_own([*likely, *(f"{stem}_{OVERVIEW}.png" for stem in stems)])

    @contextmanager
    def replacing(self) -> Iterator[Callable[[str, bytes], Path]]:
        """Gives a function that saves a file, from any thread. Earlier pictures stay until all is done."""
        new: dict[str, str] = {}
        with scratch_for(self._path) as scratch:

            def save(name: str, data: bytes) -> Path:
                new[name] = _digest(data)
                (scratch / name).write_bytes(data)
                return self._path / name

            yield save
            self._path.mkdir(exist_ok=True)
            listed = self._listed()
            own = {each.name for each in self._path.iterdir() if self._is_own(each.name, listed)}
            self._require_own(new.keys() - own)
            for name in own:
                (self._path / name).unlink()
            (scratch / LIST).write_text(json.dumps(new, indent=1, sort_keys=True), "utf-8")
            for name in (LIST, *new):  # The list first, so that a crash leaves no picture unlisted.
                (scratch / name).replace(self._path / name)

    def _listed(self) -> dict[str, str]:
        try:
            return dict(json.loads((self._path / LIST).read_bytes()))
        except (FileNotFoundError, ValueError, TypeError):
            return {}

    def _is_own(self, name: str, listed: dict[str, str]) -> bool:
        """Saved by an earlier run, and not edited since."""
        path = self._path / name
        return name in listed and path.is_file() and _digest(path.read_bytes()) == listed[name]

    def _require_own(self, names: Iterable[str]) -> None:
        listed = self._listed()
        for name in sorted(names):
            if (self._path / name).exists() and not self._is_own(name, listed):
                raise RoadboardError(
                    f"{self._path / name} has the name of one of the pictures, but has been edited or comes "
                    "from elsewhere. Rename it, or save the pictures in another folder."
                )


def _digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()
