"""Knows labels by their content, under whatever names and in whatever truth they come."""

import hashlib
from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

from roadboard.dataset.truth import Truth
from roadboard.tracks.registry import track_named

Fingerprints = NDArray[np.uint64]


def fingerprints_of(truth: Truth) -> bytes:
    """Eight bytes for each distinct frame. A blank one is known only with its name. It reads all labels."""
    track, found = track_named(truth.track), set()
    with truth.reader() as reader:
        for number, frame in enumerate(truth.frames):
            content = track.label_content(reader.read(number))
            if content is None:
                content = repr((frame.key, truth.records[number].digest)).encode()
            size = f"{track.name} {frame.height} {frame.width} ".encode()
            found.add(hashlib.sha256(size + content).digest()[:8])
    return b"".join(sorted(found))


def joined(fingerprints: Iterable[bytes]) -> Fingerprints:
    return np.unique(np.frombuffer(b"".join(fingerprints), np.uint64))
