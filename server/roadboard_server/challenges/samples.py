"""A split's sample submission. The track is given the public frame list and settings, and no label."""

import functools
import gzip
import hashlib
import io
import itertools
import tarfile
import threading

from roadboard.dataset.truth import Truth
from roadboard.submission.frame_files import HEADER_FILE
from roadboard.submission.samples import sample_header
from roadboard.tracks.base import Track
from roadboard_server.challenges.models import Challenge, Split
from roadboard_server.challenges.truth_store import fetch_manifest
from roadboard_server.errors import NotFound
from roadboard_server.storage.base import BlobStore

_one_at_a_time = threading.Lock()
"""Those who ask together wait for one copy, and take one core between them."""


def sample_of(blobs: BlobStore, split: Split) -> bytes:
    """A tar.gz, which is the same at every download."""
    if not split.track.offers_sample:
        raise NotFound(f"The {split.track.name} track has no sample submission.")
    with _one_at_a_time:
        return sample_archive(split.track, fetch_manifest(blobs, split.truth))


def sample_hashes(blobs: BlobStore, challenge: Challenge) -> set[str]:
    offering = (split for split in challenge.splits if split.track.offers_sample)
    return {hashlib.sha256(sample_of(blobs, split)).hexdigest() for split in offering}


@functools.lru_cache(maxsize=16)
def sample_archive(track: Track, manifest: Truth) -> bytes:
    """Files that repeat each other take next to no room in it, so it is kept in memory."""
    packed, files = io.BytesIO(), track.sample_files(manifest.frames, manifest.settings)
    with (
        gzip.GzipFile(fileobj=packed, mode="wb", compresslevel=6, mtime=0) as stream,
        tarfile.open(fileobj=stream, mode="w") as archive,
    ):
        for name, data in itertools.chain([(HEADER_FILE, sample_header())], files):
            member = tarfile.TarInfo(name)
            member.size = len(data)
            archive.addfile(member, io.BytesIO(data))
    return packed.getvalue()
