"""Submissions that are an honest one, stuffed with work for the reader. Each kind takes an amount."""

import gzip
import io
import struct
import tarfile
import zipfile
import zlib
from dataclasses import dataclass, replace
from functools import cached_property

import h5py
import numpy as np

from roadboard.formats.planes import Prediction, assemble
from roadboard.tracks.obstacle.proto_codec import encode_frame
from roadboard.tracks.obstacle.score_maps import ScoreMap
from roadboard.v1.obstacle_pb2 import ObstacleFrame
from tests.support import obstacle
from tests.support.panoptic import Image, message, prepare, shard, tar_bytes, varint
from tests.support.pngs import chunk, encode_png, filter_rows
from tests.support.tiffs import tags_of, wrap_tiff

TINY_FIELD = b"\x78\x00"
END_OF_TAR = bytes(1024)


@dataclass
class Split:
    """One scene in every frame, for both tracks."""

    frames: int
    height: int
    width: int

    @cached_property
    def label(self):
        rows, columns = np.ogrid[: self.height, : self.width]
        radii = np.hypot(rows / self.height - 0.5, columns / self.width - 0.5)
        return (40 * radii).astype(np.uint16)

    @cached_property
    def images(self):
        pixels, ids = 2001 + self.label, {n: (n, True) for n in range(1, 30)}
        png = encode_png(pixels)
        return [Image(pixels, ids, timestamp=n, png=png) for n in range(self.frames)]

    @cached_property
    def scores(self):
        """Whole numbers, which every form of map holds."""
        return (np.random.default_rng(0).integers(300, 600, self.label.shape) - 9 * self.label).astype("<f4")

    def shard(self, **changes):
        return shard([replace(image, **changes) for image in self.images])

    def shard_around(self, label):
        """With any bytes for a label."""
        frames = [message((1, label), (2, "ctx"), (3, n), (4, 1)) for n in range(self.frames)]
        return message((9, message(*((1, frame) for frame in frames))))

    def maps(self, data):
        return tar_bytes({f"s/{n}": data for n in range(self.frames)}, compresslevel=1)

    @cached_property
    def packed_frame(self):
        return encode_frame("s", "", ScoreMap(self.scores))

    def packed(self, extra):
        frame = self.packed_frame.SerializeToString()
        frames = [frame + message((2, str(n))) + extra for n in range(self.frames)]
        return message((10, message(*((1, frame) for frame in frames))))

    def honest(self, track):
        return packed(self.shard()) if track == "panoptic" else self.maps(obstacle.npy(self.scores))

    def prepare(self, track, out):
        if track == "panoptic":
            return prepare(self.images, out)
        return obstacle.prepare({("s", str(n)): self.label < 5 for n in range(self.frames)}, out)


def packed(data):
    return gzip.compress(data, 1)


def repeated(data, times):
    """Quickly, as gzip members that follow each other."""
    batch = max(1, min(times, (1 << 20) // len(data)))
    return gzip.compress(data * batch) * (times // batch)


def _bits(*fields):
    """Eight times over, which ends on a whole byte."""
    value = size = 0
    for bits, width in fields * 8:
        value, size = value | bits << size, size + width
    return value.to_bytes(size // 8, "little")


# Each has a Huffman table of its own, with a code for 0 and one for the end of the block.
_CODE_LENGTHS = [(int(symbol in (18, 1)), 3) for symbol in b"\20\21\22\0\10\7\11\6\12\5\13\4\14\3\15\2\16\1"]
_TABLE = [(0, 1), (1, 1), (127, 7), (1, 1), (106, 7), (0, 1), (0, 1)]
EMPTY_BLOCKS = _bits((0, 1), (2, 2), (0, 5), (0, 5), (14, 4), *_CODE_LENGTHS, *_TABLE, (1, 1))


def stuffed_zlib(data, size):
    stream = zlib.compress(data, 1)
    return stream[:2] + EMPTY_BLOCKS * (size // len(EMPTY_BLOCKS)) + stream[2:]


def stuffed_png(pixels, size):
    header = struct.pack(">IIB4x", *pixels.shape[::-1], 16)
    data = stuffed_zlib(filter_rows(pixels, [2]), size)
    return b"\x89PNG\r\n\x1a\n" + chunk(b"IHDR", header) + chunk(b"IDAT", data) + chunk(b"IEND", b"")


def tar_member(data=b"", name="notes", kind=tarfile.REGTYPE):
    entry = tarfile.TarInfo(name)
    entry.size, entry.type = len(data), kind
    return entry.tobuf(tarfile.GNU_FORMAT) + data + bytes(-len(data) % 512)


def pax(*records, kind=tarfile.XHDTYPE):
    lines = [b" %s=%s\n" % record for record in records]
    return tar_member(b"".join(b"%06d" % (len(line) + 6) + line for line in lines), kind=kind)


def sparse(extents, size, data=b""):
    listed = b",".join(b"%d" % number for number in extents)
    return pax((b"GNU.sparse.size", b"%d" % size), (b"GNU.sparse.map", listed)) + tar_member(data)


def in_tar(split, stuffing, times):
    return repeated(stuffing, times) + packed(tar_member(split.shard(), "shard") + END_OF_TAR)


def in_zip(split, count, data=b"", extra=b""):
    out = io.BytesIO()
    with zipfile.ZipFile(out, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("shard", split.shard())
        archive.writestr("notes", data)
        # One file, which the index lists many times.
        archive.filelist[-1].extra = extra
        archive.filelist += archive.filelist[-1:] * count
    return out.getvalue()


def _zip_of_empty_blocks(data, size, name="shard", method=zipfile.ZIP_DEFLATED):
    entry = zipfile.ZipInfo(name)
    out = io.BytesIO()
    with zipfile.ZipFile(out, "w") as archive:
        archive.writestr(entry, stuffed_zlib(data, size)[2:-4])
        entry.compress_type, entry.file_size, entry.CRC = method, len(data), zlib.crc32(data)
    return out.getvalue()


def _gzip_of_empty_blocks(split, size):
    whole = packed(split.shard())
    return whole[:10] + EMPTY_BLOCKS * (size // len(EMPTY_BLOCKS)) + whole[10:]


def _with_frames(split, frame, times):
    return packed(split.shard()) + repeated(message((9, message((1, frame)))), times)


def _with_label(split, extra):
    return packed(split.shard_around(split.images[0].label() + extra))


_KEYS = [(b"%x" % n, b"") for n in range(4000)]
_EVERY_OTHER_BYTE = [number for n in range(4000) for number in (2 * n, 1)]
_HOLLOW_START = message((2, "Method")) + b"\x7a" + varint(4 << 20)
_HOLLOW_SHARD = sparse([0, len(_HOLLOW_START)], len(_HOLLOW_START) + (4 << 20), _HOLLOW_START)

PANOPTIC = {
    "pax records": lambda split, n: in_tar(split, pax(*_KEYS) + tar_member(), n // 4000),
    "global pax records": lambda split, n: in_tar(
        split, pax(*_KEYS, kind=tarfile.XGLTYPE) + tar_member(), n // 4000
    ),
    "pax digits": lambda split, n: in_tar(split, pax((b"a", b"1" * 60_000)) + tar_member(), n // 1000),
    "chained tar headers": lambda split, n: in_tar(split, pax() * 100 + tar_member(), n // 2000),
    "long names": lambda split, n: in_tar(split, tar_member(name="a/" * 30_000), n // 4000),
    "sparse parts": lambda split, n: in_tar(split, sparse(_EVERY_OTHER_BYTE, 8000, b"a" * 4000), n // 8000),
    "sparse holes": lambda split, n: in_tar(split, _HOLLOW_SHARD, n // 4000),
    "members": lambda split, n: in_tar(split, tar_member(), n // 40),
    "skipped members": lambda split, n: in_tar(split, tar_member(b" " * (1 << 20)), n // 1000),
    "zeros after a tar": lambda split, n: in_tar(split, tar_member(), 1) + repeated(bytes(1024), n),
    "empty gzip members": lambda split, n: packed(b"") * (n // 2) + packed(split.shard()),
    "empty blocks in a gzip": lambda split, n: _gzip_of_empty_blocks(split, 10 * n),
    "empty blocks in a zip": lambda split, n: _zip_of_empty_blocks(split.shard(), 10 * n),
    "empty blocks in Deflate64": lambda split, n: _zip_of_empty_blocks(split.shard(), 10 * n, method=9),
    "zip entries": lambda split, n: in_zip(split, n // 40),
    "overlapping zip entries": lambda split, n: in_zip(split, n // 1000, data=b" " * (1 << 20)),
    "zip extra fields": lambda split, n: in_zip(split, n // 8000, extra=b"\x99\x99\0\0" * 16_000),
    "fields in a shard": lambda split, n: packed(split.shard()) + repeated(TINY_FIELD, n // 2),
    "large fields in a shard": lambda split, n: (
        packed(split.shard()) + repeated(message((15, bytes(1 << 20))), n // 1000)
    ),
    "descriptions": lambda split, n: in_tar(split, tar_member(message((5, "\x01" * 48_000))), n // 3000),
    "empty frames": lambda split, n: _with_frames(split, b"", n // 8),
    "repeated frames": lambda split, n: _with_frames(split, message((2, "ctx"), (3, 0), (4, 1)), n // 8),
    "long frame names": lambda split, n: _with_frames(split, message((2, b"\xff" * (1 << 20))), n // 60_000),
    "fields in frames": lambda split, n: _with_frames(split, TINY_FIELD * 65_000, n // 4000),
    "fields in labels": lambda split, n: _with_frames(split, message((1, TINY_FIELD * 65_000)), n // 4000),
    "fields in mappings": lambda split, n: _with_frames(
        split, message((1, message((3, TINY_FIELD * 65_000)))), n // 4000
    ),
    "repeated labels": lambda split, n: _with_frames(split, b"\x0a\x00" * 65_000, n // 4000),
    "repeated mappings": lambda split, n: _with_label(
        split, b"\x1a\x00" * min(4 * n // split.frames, 65_000)
    ),
    "PNG chunks": lambda split, n: packed(
        split.shard(
            png=encode_png(split.images[0].pixels, extra=chunk(b"IDAT", b"") * min(n // split.frames, 19_000))
        )
    ),
    "empty blocks in PNGs": lambda split, n: packed(
        split.shard(png=stuffed_png(split.images[0].pixels, min(16 * n // split.frames, 15 << 20)))
    ),
}
"""An amount of a million asks for about a second's work, where the kind can hold that much."""


def _long_npy_header(scores, size):
    overridden = f"'descr': [{'0,' * (size // 2)}]"
    header = f"{{{overridden}, 'descr': '<f4', 'fortran_order': False, 'shape': {scores.shape}}}"
    return b"\x93NUMPY\1\0" + struct.pack("<H", len(header)) + header.encode() + scores.tobytes()


def _small_hdf5_chunks(scores, count):
    side = max(1, round((scores.size / min(count + 1, 12_000)) ** 0.5))
    return obstacle.hdf5(scores, chunks=tuple(np.minimum(side, scores.shape)), compression="gzip")


def _stuffed_hdf5_chunk(scores, size):
    def build(file):
        dataset = file.create_dataset("value", scores.shape, "<f4", chunks=scores.shape, compression="gzip")
        dataset.id.write_direct_chunk((0, 0), stuffed_zlib(scores.tobytes(), size))

    return obstacle.hdf5(build=build)


def _long_hdf5_header(scores, size):
    """The padding in the dataset's header becomes a pointer to more of it, which is all empty messages."""
    data, size = bytearray(obstacle.hdf5(scores)), size // 8 * 8 + 8
    with h5py.File(io.BytesIO(data)) as file:
        start = h5py.h5o.get_info(file["value"].id).addr
    at = start + 16
    while (found := struct.unpack_from("<HH", data, at))[0]:
        at += 8 + found[1]
    struct.pack_into("<HH4xQQ", data, at, 16, found[1], len(data), size)
    struct.pack_into("<Q", data, 40, len(data) + size)
    return bytes(data) + bytes(size)


def _hdf5_enumeration(scores, count):
    kind = h5py.enum_dtype({f"{n:x}": count - n for n in range(count + 1)}, np.uint16)
    return obstacle.hdf5(scores.astype(kind))


def difference_planes(scores):
    """What an ObstacleFrame's `scores` unpack to."""
    bits = scores.view(f"u{scores.itemsize}")
    return np.diff(bits, axis=0, prepend=bits[:1] * 0).view(np.uint8).reshape(-1, scores.itemsize).T.tobytes()


def _stuffed_scores(split, size):
    return message((5, ObstacleFrame.FLOAT32), (6, stuffed_zlib(difference_planes(split.scores), size)))


def _stuffed_planes(split, size):
    """Each plane is a Zstandard frame that begins with empty blocks."""
    bits = split.scores.view(np.int32)
    start = b"\x28\xb5\x2f\xfd\0\x38" + bytes(size // 12 * 3) + (bits.size << 3 | 1).to_bytes(3, "little")
    planes = (bits << 1 ^ bits >> 31).view(np.uint8).reshape(-1, 4).T
    return message(
        (11, assemble(b"", [(b"", start + each.tobytes()) for each in planes], Prediction(0, 0, 0)))
    )


def _stuffed_tiff(scores, size=0, spare_tags=0):
    spare = dict.fromkeys(range(60_000, 60_000 + spare_tags), 0)
    return wrap_tiff([stuffed_zlib(scores.tobytes(), size)], tags_of(scores) | spare)


def _each(split, amount, most=15 << 20):
    return min(amount // split.frames, most)


OBSTACLE = {
    "NumPy headers": lambda split, n: split.maps(_long_npy_header(split.scores, _each(split, n, 9000))),
    "empty blocks in map PNGs": lambda split, n: split.maps(
        stuffed_png(split.scores.astype(np.uint16), _each(split, 16 * n))
    ),
    "HDF5 chunks": lambda split, n: split.maps(_small_hdf5_chunks(split.scores, _each(split, n // 8))),
    "HDF5 headers": lambda split, n: split.maps(
        _long_hdf5_header(split.scores, _each(split, 16 * n, 4 << 20))
    ),
    "HDF5 types": lambda split, n: split.maps(_hdf5_enumeration(split.scores, _each(split, n // 8, 5000))),
    "empty blocks in HDF5": lambda split, n: split.maps(
        _stuffed_hdf5_chunk(split.scores, _each(split, 16 * n))
    ),
    "empty blocks in .npz": lambda split, n: split.maps(
        _zip_of_empty_blocks(obstacle.npy(split.scores), _each(split, 16 * n), "arr_0.npy")
    ),
    "arrays in .npz": lambda split, n: split.maps(obstacle.npz(*[0] * _each(split, n // 80), save=np.savez)),
    "empty blocks in TIFFs": lambda split, n: split.maps(_stuffed_tiff(split.scores, _each(split, 16 * n))),
    "TIFF tags": lambda split, n: split.maps(_stuffed_tiff(split.scores, 0, _each(split, n // 8, 4000))),
    "words in paths": lambda split, n: (
        repeated(tar_member(obstacle.npy(0), "s/" + "0_1_" * 200), n // 400) + split.honest("obstacle")
    ),
    "fields in packed maps": lambda split, n: packed(split.packed(TINY_FIELD * _each(split, n))),
    "empty blocks in planes": lambda split, n: packed(split.packed(_stuffed_planes(split, _each(split, n)))),
    "empty blocks in packed maps": lambda split, n: packed(
        split.packed(_stuffed_scores(split, _each(split, 16 * n)))
    ),
}

STUFFINGS = {"panoptic": PANOPTIC, "obstacle": OBSTACLE}
