"""Picks the store, and makes sure that it is this database's."""

from contextlib import suppress
from pathlib import Path
from urllib.parse import unquote, urlsplit

from roadboard.errors import RoadboardError
from roadboard_server.settings import Settings
from roadboard_server.storage.base import BlobStore, StoreUnreachable
from roadboard_server.storage.filesystem import FolderStore

MARKER = "site-id"


def open_store(settings: Settings) -> BlobStore:
    url = settings.storage_url
    if not url:
        return FolderStore(settings.data_dir / "blobs")
    parts = urlsplit(url)
    if parts.scheme == "s3" and parts.netloc:
        from roadboard_server.storage.s3 import BucketStore

        return BucketStore(url, settings.data_dir / "spool")
    if parts.scheme not in ("", "file") or parts.netloc:
        raise RoadboardError("ROADBOARD_STORAGE_URL must be a folder, or s3://BUCKET/PREFIX.")
    return FolderStore(Path(unquote(parts.path) if parts.scheme else url).resolve())


def claim_store(blobs: BlobStore, site_id: str) -> None:
    """For a site that has no files yet."""
    if not blobs.exists(MARKER):
        with blobs.staging() as staged:
            staged.write_text(site_id)
            blobs.put(staged, MARKER)


def require_own_store(blobs: BlobStore, site_id: str) -> None:
    """With the wrong store, or an unmounted one, every job would fail, and a clean-up would take it all."""
    with suppress(FileNotFoundError):
        if blobs.read(MARKER) == site_id.encode():
            return
        raise StoreUnreachable(
            f"{blobs} holds the files of another database. Check the ROADBOARD_*_URL settings."
        )
    raise StoreUnreachable(
        f"{blobs} has none of this database's files. Check ROADBOARD_STORAGE_URL, and that it is mounted."
    )
