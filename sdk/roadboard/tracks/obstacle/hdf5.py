"""Score maps as SegmentMeIfYouCan writes them. Nothing outside the file's own bytes is ever opened."""

import itertools
import math
from collections.abc import Iterator
from typing import Any

import imagecodecs
import numpy as np
from numpy.typing import NDArray

from roadboard import limits
from roadboard.errors import Problem
from roadboard.formats.archives import INCOMPLETE
from roadboard.formats.buffers import Allocate, fresh
from roadboard.formats.deflate import spend_on_inflating
from roadboard.formats.work_budget import Spend
from roadboard.tracks.obstacle.hdf5_guard import DAMAGED, OUTSIDE, STRUCTURE, Hdf5Source
from roadboard.tracks.obstacle.map_sizes import Size, map_size
from roadboard.tracks.obstacle.other_files import NoScoreMap
from roadboard.tracks.obstacle.score_maps import ScoreMap, require_real_type

_DATASET = "value"
_NO_DATASET = (
    f'HDF5 files without a dataset "{_DATASET}". '
    f'Save the scores with `file.create_dataset("{_DATASET}", data=scores)`'
)
_STEPS_PER_CHUNK = 12
_READINGS = 4
"""Chunks may be read twice, and reach past the map's edges."""
_GZIP, _SHUFFLE, _FLETCHER32, _LZF = 1, 2, 3, 32000
_PIPELINES = {
    tuple(filter(None, steps))
    for steps in itertools.product((0, _SHUFFLE), (0, _GZIP, _LZF), (0, _FLETCHER32))
}


def read_hdf5(data: memoryview, wanted: Size | None, spend: Spend, allocate: Allocate = fresh) -> ScoreMap:
    import h5py

    source = Hdf5Source(data, spend)
    try:
        with h5py.File(source, "r") as file:
            link = file.get(_DATASET, getlink=True)
            if link is not None and not isinstance(link, h5py.HardLink):
                raise Problem(OUTSIDE, "a link")
            if link is None or not isinstance(dataset := file[_DATASET], h5py.Dataset):
                raise NoScoreMap(_NO_DATASET)
            if dataset.is_virtual or dataset.external:
                raise Problem(OUTSIDE, "virtual or external storage")
            # The library sorts and compares a type's members in quadratic time.
            spend(len(dataset.id.get_type().encode()) ** 2 // 4096, STRUCTURE)
            require_real_type(dataset.dtype)
            size = map_size(dataset.shape or (), wanted)
            source.free_bytes = _READINGS * dataset.size * dataset.dtype.itemsize
            array = _read_chunked(dataset, spend, allocate) if dataset.chunks else dataset[()]
    # h5py maps the library's errors to many built-in ones.
    except (OSError, KeyError, ValueError, TypeError, RuntimeError, OverflowError) as error:
        raise Problem(INCOMPLETE if "truncated file" in str(error) else DAMAGED) from None
    finally:
        source.raise_fault()
    return ScoreMap.from_array(np.asarray(array).reshape(size))


def _read_chunked(dataset: Any, spend: Spend, allocate: Allocate) -> NDArray[Any]:
    import h5py

    properties = dataset.id.get_create_plist()
    filters = tuple(properties.get_filter(number)[0] for number in range(properties.get_nfilters()))
    if filters not in _PIPELINES:
        raise Problem("HDF5 files with a compression other than gzip or LZF")
    grid = [math.ceil(length / step) for length, step in zip(dataset.shape, dataset.chunks, strict=True)]
    count = math.prod(grid)
    if count > limits.HDF5_CHUNKS or count * math.prod(dataset.chunks) > max(8 * dataset.size, limits.MIB):
        raise Problem(f"HDF5 files with over {limits.HDF5_CHUNKS:,} chunks, or far larger ones than the map")
    spend(_STEPS_PER_CHUNK * count, "HDF5 chunks")
    chunks = _unpacked_chunks(dataset, filters, spend)

    if filters == (_GZIP,) and dataset.id.get_type() == h5py.h5t.py_create(dataset.dtype):
        # The usual case. libdeflate is faster than HDF5's zlib, and frees the GIL.
        steps, found = dataset.chunks, 0
        array = allocate("scores", tuple(np.multiply(grid, steps)), dataset.dtype)
        for corner, data in chunks:
            place = tuple(slice(start, start + step) for start, step in zip(corner, steps, strict=True))
            array[place] = np.ndarray(steps, array.dtype, data)
            found += 1
        if found == count:
            return array[tuple(map(slice, dataset.shape))]
    # HDF5 would unpack a chunk to any size, so each is tried first.
    for _ in chunks:
        pass
    return np.asarray(dataset[()])


def _unpacked_chunks(
    dataset: Any, filters: tuple[int, ...], spend: Spend
) -> Iterator[tuple[tuple[int, ...], bytes]]:
    """Those that are stored, each with its corner. They are looked up: an index can list without end."""
    size = math.prod(dataset.chunks) * dataset.id.get_type().get_size()
    room = np.empty(2 * size + limits.KIB, np.uint8).data
    steps = zip(dataset.shape, dataset.chunks, strict=True)
    for corner in itertools.product(*(range(0, length, step) for length, step in steps)):
        try:
            skipped, stored = dataset.id.read_direct_chunk(corner, out=room)
        except (RuntimeError, OSError):
            continue  # It was never written. If it is damaged instead, the library fails on it again.
        data = bytes(stored)
        applied = {code for position, code in enumerate(filters) if not skipped >> position & 1}
        if _FLETCHER32 in applied:
            data = data[:-4]
        if _GZIP in applied:
            spend_on_inflating(data, spend)
            data = bytes(imagecodecs.deflate_decode(data, out=size))
        elif _LZF in applied:
            data = bytes(imagecodecs.lzf_decode(data, out=size))
        if len(data) != size:
            raise ValueError("a chunk has the wrong size")
        yield corner, data
