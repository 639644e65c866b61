"""Prepared truth in the blob store, and the rule that keeps hidden labels out of public splits."""

import functools
from collections import Counter
from itertools import groupby, pairwise
from pathlib import Path
from typing import Any

import sqlalchemy as sa
from sqlalchemy.orm import Session

from roadboard.dataset.frames import FrameKey, natural_order
from roadboard.dataset.truth import MANIFEST, RECORDS, Truth, are_stills, unit_of
from roadboard.tracks.registry import installed_tracks, track_named
from roadboard.util.problems import printable
from roadboard_server.challenges.fingerprints import fingerprints_of
from roadboard_server.challenges.missing_tracks import track_or_stand_in
from roadboard_server.challenges.models import Challenge, Split, TruthVersion
from roadboard_server.challenges.visibility import split_path
from roadboard_server.database import Database, advisory_lock
from roadboard_server.errors import Conflict
from roadboard_server.site import Site
from roadboard_server.storage.base import BlobStore

_MOST_RECENT = 32
_recent_fingerprints: dict[str, bytes] = {}


def store_truth(blobs: BlobStore, truth: Truth) -> None:
    """Checks and copies the labels. Slow, so call it outside of a transaction."""
    truth.verify()
    if truth.track in installed_tracks():  # A challenge file may still name a split whose track is gone.
        _fingerprints(truth)
    folder = TruthVersion(hash=truth.hash).blob_folder
    if not _is_stored(blobs, folder):
        for name in (RECORDS, MANIFEST):
            blobs.put_copy(truth.path / name, f"{folder}/{name}")


def truth_keys(truth_hash: str) -> list[str]:
    return [f"{TruthVersion(hash=truth_hash).blob_folder}/{name}" for name in (RECORDS, MANIFEST)]


def remove_unless_used(site: Site, key: str) -> bool:
    """For a blob of ground truth or of its images, which can be taken up again at any time."""
    kind, name, *_ = key.split("/")
    column = TruthVersion.hash if kind == "truth" else Split.images_hash
    with site.db.write(is_slow=True) as session:
        advisory_lock(session, "truths")
        if session.scalar(sa.select(column).where(column == name)):
            return False
        site.blobs.remove(key)
        return True


def _fingerprints(truth: Truth) -> bytes:
    """Kept for the transaction that follows `store_truth`, since on SQLite that holds up all others."""
    if (found := _recent_fingerprints.get(truth.hash)) is None:
        if len(_recent_fingerprints) > _MOST_RECENT:
            _recent_fingerprints.clear()
        found = _recent_fingerprints[truth.hash] = fingerprints_of(truth)
    return found


def version_fingerprints(blobs: BlobStore, version: TruthVersion) -> bytes:
    return version.fingerprints or _fingerprints(fetch_truth(blobs, version))


def add_fingerprints(db: Database, blobs: BlobStore) -> bool:
    """To the truths that were stored without, and says if there were any. A migration has no blobs."""
    with db.read() as session:
        lacking = session.scalars(sa.select(TruthVersion).where(TruthVersion.fingerprints.is_(None))).all()
    lacking = [version for version in lacking if version.track_name in installed_tracks()]
    for version in lacking:
        found = _fingerprints(fetch_truth(blobs, version))
        with db.write() as session:
            session.get_one(TruthVersion, version.id).fingerprints = found
    return bool(lacking)


def _is_stored(blobs: BlobStore, folder: str) -> bool:
    return all(blobs.exists(f"{folder}/{name}") for name in (RECORDS, MANIFEST))


def fetch_manifest(blobs: BlobStore, version: TruthVersion) -> Truth:
    """For its frames and settings. Its labels may not be on this machine."""
    return _open(blobs.cached(f"{version.blob_folder}/{MANIFEST}").parent)


def fetch_truth(blobs: BlobStore, version: TruthVersion) -> Truth:
    blobs.cached(f"{version.blob_folder}/{RECORDS}")
    return fetch_manifest(blobs, version)


@functools.lru_cache(maxsize=16)
def _open(folder: Path) -> Truth:
    return Truth(folder)


def truth_version(session: Session, blobs: BlobStore, truth: Truth) -> TruthVersion:
    advisory_lock(session, "truths")
    known = session.scalar(sa.select(TruthVersion).where(TruthVersion.hash == truth.hash))
    if known is None:
        known = TruthVersion(
            hash=truth.hash, track_name=truth.track, frame_count=len(truth.frames), facts=_facts(truth)
        )
        if not _is_stored(blobs, known.blob_folder):
            raise Conflict("A clean-up has just removed an old copy of this ground truth. Send it again.")
        known.fingerprints = _fingerprints(truth)
        session.add(known)
        session.flush()
    return known


def _facts(truth: Truth) -> dict[str, Any]:
    track = track_named(truth.track)
    sizes = Counter(f"{frame.width} x {frame.height}" for frame in truth.frames)
    size = {
        "Images": f"{len(truth.frames):,}",
        "Sequences": truth.summary.get("Sequences", ""),
        "Image sizes": ", ".join([name for name, _ in sizes.most_common(4)] + ["others"] * (len(sizes) > 4)),
    }
    return {
        "size": {label: text for label, text in size.items() if text},
        "unit": unit_of(truth.settings),
        "protocol": track.protocol(truth.settings),
        "summary": truth.summary,
        "undefined_metrics": sorted(track.undefined_metrics(truth.settings)),
    }


def require_no_leak(session: Session, blobs: BlobStore, challenge: Challenge) -> None:
    """Within a challenge, a shared frame name is a leak. Across challenges, the labels must match too."""
    advisory_lock(session, "truths")
    splits = session.scalars(sa.select(Split)).all()

    @functools.cache
    def frames_of(split: Split, with_labels: bool) -> set[tuple[FrameKey, str]]:
        truths = [fetch_manifest(blobs, version) for version in (split.truth, split.next_truth) if version]
        return {
            (frame.key, record.digest * with_labels)
            for truth in truths
            for frame, record in zip(truth.frames, truth.records, strict=True)
        }

    for public in (split for split in splits if split.labels_public):
        for hidden in (split for split in splits if not split.labels_public):
            if challenge not in (public.challenge, hidden.challenge):
                continue
            is_across = public.challenge is not hidden.challenge
            if shared := frames_of(public, is_across) & frames_of(hidden, is_across):
                # Which frames match would tell another challenge's organizer that a guess was right.
                is_foreign = hidden.challenge is not challenge
                which = (
                    "frames" if is_foreign else f"{len(shared):,} frames, such as {','.join(min(shared)[0])}"
                )
                raise Conflict(
                    f"The public split {split_path(session, public.challenge, public.name)} and the hidden "
                    f"split {split_path(session, hidden.challenge, hidden.name)} share {which}. "
                    "Cut them apart with `roadboard import --frames`."
                )
            if not is_across and (sequence := _interleaved(_moments(blobs, public), _moments(blobs, hidden))):
                raise Conflict(
                    f'The frames of "{printable(sequence)}" alternate between the public split '
                    f"{public.name} and the hidden split {hidden.name}, so a neighbour's ground truth "
                    "would score well. Cut by whole sequences, or into long stretches."
                )


def _moments(blobs: BlobStore, split: Split) -> set[FrameKey]:
    """Of the truth that it has or is moving to."""
    truth = fetch_manifest(blobs, split.next_truth or split.truth)
    frames = [] if are_stills(truth.settings) else truth.frames  # A still tells nothing of the next.
    track = track_or_stand_in(truth.track)
    return {(frame.sequence, track.moment_of(frame)) for frame in frames}


def _interleaved(public: set[FrameKey], hidden: set[FrameKey]) -> str | None:
    """A sequence in which most frames of the smaller part lie next to one of the other."""
    sides = dict.fromkeys(public, True) | dict.fromkeys(hidden, False)
    shared = {sequence for sequence, _ in public} & {sequence for sequence, _ in hidden}
    in_order = sorted((key for key in sides if key[0] in shared), key=natural_order)
    for sequence, keys in groupby(in_order, lambda key: key[0]):
        are_public = [sides[key] for key in keys]
        changes = sum(one != other for one, other in pairwise(are_public))
        if changes > max(2, min(are_public.count(True), are_public.count(False)) / 2):
            return str(sequence)
    return None
