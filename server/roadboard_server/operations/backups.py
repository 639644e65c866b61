"""Backs up a live one-machine site into a folder, and restores it."""

import hashlib
import json
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from importlib.metadata import version
from pathlib import Path, PurePosixPath

import sqlalchemy as sa
from sqlalchemy.orm import Session

from roadboard.dataset.images import Images
from roadboard.dataset.truth import Truth
from roadboard.errors import InvalidLabels, RoadboardError
from roadboard.limits import MIB
from roadboard.util.paths import scratch_for
from roadboard_server.operations.cleanup import referenced_keys
from roadboard_server.operations.site_copy import copy_site, require_unused, skip_ids
from roadboard_server.settings import Settings
from roadboard_server.site import Site
from roadboard_server.startup import DATABASE_FILE, open_site
from roadboard_server.storage.factory import MARKER
from roadboard_server.storage.filesystem import sync
from roadboard_server.submissions.models import Submission
from roadboard_server.submissions.upload_models import Reservation, Upload

FORMAT_VERSION = 1
MANIFEST = "backup.json"


def back_up(site: Site, out: Path) -> list[str]:
    """The keys that are missing or damaged in the site itself. `out` appears only once it is whole."""
    if not site.db.is_sqlite:
        raise RoadboardError("This backs up a site on SQLite. For PostgreSQL, follow docs/operations.md.")
    _require_empty(out)
    with scratch_for(out) as folder:
        missing = set[str]()
        digests: dict[str, str] = {}
        # Blobs never change, but one may be deleted after the snapshot. The next then does not need it.
        while True:
            uploaded, missing_before = _snapshot(site, folder / DATABASE_FILE), set(missing)
            keys = set(uploaded)
            for key in sorted(keys - digests.keys() - missing):
                try:
                    with site.blobs.fetched(key, folder) as source:
                        digests[key] = _copy(source, folder / "blobs" / key)
                except FileNotFoundError:
                    missing.add(key)
            if missing == missing_before:
                break
        for key in digests.keys() - keys:
            (folder / "blobs" / key).unlink()
        with (folder / DATABASE_FILE).open("rb") as file:
            files = {DATABASE_FILE: hashlib.file_digest(file, "sha256").hexdigest()}
        files |= {f"blobs/{key}": digests[key] for key in sorted(keys - missing)}
        manifest = {"format_version": FORMAT_VERSION, "release": version("roadboard"), "sha256": files}
        (folder / MANIFEST).write_text(json.dumps(manifest, indent=1))
        damaged = {key for key in keys - missing if uploaded[key] not in (None, digests[key])}
        damaged |= set(_damaged_splits(folder / "blobs"))
        _move_in(folder, out, ["blobs", DATABASE_FILE, MANIFEST])
    return sorted(damaged | keys & missing)


def restore(backup: Path, settings: Settings) -> None:
    """Into a site that is new or empty, and only if every file is as it was written."""
    files, target = _read_manifest(backup), settings.data_dir
    if settings.database_url or settings.storage_url:
        with closing(open_site(settings)) as site, scratch_for(target) as folder:
            with site.db.read() as session:
                require_unused(session)
            with _unpacked(backup, files, folder) as restored:
                return copy_site(restored, site, folder)
    _require_empty(target)
    with scratch_for(target) as folder:
        with _unpacked(backup, files, folder):
            pass
        # A log that is still there holds part of the database.
        logs = [log.name for log in folder.glob(f"{DATABASE_FILE}-wal")]
        return _move_in(folder, target, ["blobs", *logs, DATABASE_FILE])


@contextmanager
def _unpacked(backup: Path, files: dict[str, str], folder: Path) -> Iterator[Site]:
    """Checked and migrated, as a one-machine site in the folder."""
    for name, digest in files.items():
        if not (backup / name).is_file() or _copy(backup / name, folder / name) != digest:
            raise RoadboardError(f"The backup is damaged: {name} is missing or has changed.")
    with closing(
        open_site(Settings(data_dir=folder, database_url=None, storage_url=None, broker_url=None))
    ) as site:
        with site.db.write() as session:
            session.execute(sa.delete(Upload))  # Their bytes are in no backup.
            session.execute(sa.delete(Reservation))
            skip_ids(session)
        yield site


def _damaged_splits(blobs: Path) -> Iterator[str]:
    """Or a rotating backup would in time replace the last good copy of the labels."""
    for kind, name in ((Truth, "truth"), (Images, "images")):
        for folder in filter(lambda each: any(each.iterdir()), blobs.glob(f"{name}/*")):
            try:
                kind(folder).verify()
            except (InvalidLabels, FileNotFoundError):
                yield f"{name}/{folder.name}"


def _snapshot(site: Site, path: Path) -> dict[str, str | None]:
    """The keys that it points at, each with its SHA-256 if it was uploaded."""
    with (
        closing(sqlite3.connect(str(site.db.engine.url.database))) as live,
        closing(sqlite3.connect(path)) as copy,
    ):
        live.backup(copy)  # In one step, as one reader, so that writers go on and never restart it.
        copy.execute("PRAGMA journal_mode = DELETE")
        copy.execute("VACUUM")  # Free pages may hold an address that was erased.
    with Session(
        sa.create_engine(sa.URL.create("sqlite", database=str(path)), poolclass=sa.NullPool)
    ) as session:
        uploaded = {
            key: sha256
            for key, sha256 in session.execute(sa.select(Submission.blob_key, Submission.sha256))
            if key
        }
        return dict.fromkeys(referenced_keys(session) | {MARKER}) | uploaded


def _read_manifest(backup: Path) -> dict[str, str]:
    with suppress(FileNotFoundError, NotADirectoryError, ValueError, KeyError, TypeError):
        manifest = json.loads((backup / MANIFEST).read_bytes())
        if manifest["format_version"] > FORMAT_VERSION:
            raise RoadboardError(f"This backup needs Roadboard {manifest['release']} or newer.")
        files = dict(manifest["sha256"])
        stays_inside = all(
            not PurePosixPath(name).is_absolute() and ".." not in PurePosixPath(name).parts for name in files
        )
        if DATABASE_FILE in files and stays_inside:
            return files
    raise RoadboardError(f"{backup} is not a whole backup from `roadboard admin backup`.")


def _require_empty(folder: Path) -> None:
    if folder.is_file() or any(path.name != "lost+found" for path in folder.glob("[!.]*")):
        raise RoadboardError(f"{folder} is not empty, and nothing is ever overwritten. Name a new folder.")


def _copy(source: Path, target: Path) -> str:
    """Its SHA-256."""
    target.parent.mkdir(parents=True, exist_ok=True)
    digest = hashlib.sha256()
    with source.open("rb") as reader, target.open("wb") as writer:
        while block := reader.read(MIB):
            digest.update(block)
            writer.write(block)
    return digest.hexdigest()


def _move_in(scratch: Path, folder: Path, names: list[str]) -> None:
    """The last name marks the folder as whole. The folder may be a mount point."""
    for path in scratch.rglob("*"):
        sync(path)
    folder.mkdir(exist_ok=True)
    folder.chmod(0o700)  # It holds hidden labels.
    for name in names:
        (scratch / name).rename(folder / name)
        sync(folder)
