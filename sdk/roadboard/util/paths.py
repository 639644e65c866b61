"""Walks the folders that data sets and predictions come in, and makes those that results go into."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from roadboard.errors import RoadboardError


def entries_under(source: Path) -> Iterator[Path]:
    """Files and folders at any depth, in order of name, or `source` itself if it is a file.

    Links are followed, since large data is often linked into place; a link to a folder above is not.
    """
    if not source.is_dir():
        yield source
        return
    yield from _walk(source, frozenset([source.resolve()]))


@contextmanager
def scratch_for(out: Path) -> Iterator[Path]:
    """For files to be renamed into `out`. It is inside `out` where that exists, as a mount point would."""
    out.parent.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(prefix=".unfinished-", dir=out if out.exists() else out.parent) as name:
        yield Path(name)


def _walk(folder: Path, above: frozenset[Path]) -> Iterator[Path]:
    for path in sorted(folder.iterdir()):
        # Passing over it would quietly shrink a split.
        if path.is_symlink() and not path.exists():
            raise RoadboardError(f"{path} is a link to something that does not exist.")
        yield path
        if path.is_dir() and (real := path.resolve()) not in above:
            yield from _walk(path, above | {real})
