"""TIFFs in the forms that Pillow does not write. Older versions of imagecodecs write none."""

import struct
import zlib

import numpy as np


def wrap_tiff(pieces, tags, big=False):
    """One page of those strips or tiles. Every tag holds 32-bit numbers."""
    word, start = ("Q", 16) if big else ("I", 8)
    offsets_tag, sizes_tag = (324, 325) if 322 in tags else (273, 279)
    sizes, body, entries = [len(piece) for piece in pieces], b"".join(pieces), []
    tags = tags | {offsets_tag: start + np.cumsum([0, *sizes[:-1]]), sizes_tag: sizes}
    for tag, numbers in sorted(tags.items()):
        value = np.array(numbers, "<u4").tobytes()
        count = len(value) // 4
        if len(value) > start // 2:
            value, body = struct.pack(f"<{word}", start + len(body)), body + value
        entries.append(struct.pack(f"<HH{word}{start // 2}s", tag, 4, count, value))
    head = (b"II+\0\10\0\0\0" if big else b"II*\0") + struct.pack(f"<{word}", start + len(body))
    return head + body + struct.pack("<Q" if big else "<H", len(tags)) + b"".join(entries) + bytes(start // 2)


def tags_of(grey):
    """With Deflate."""
    kind = {"u": 1, "i": 2, "f": 3}[grey.dtype.kind]
    return {256: grey.shape[1], 257: grey.shape[0], 258: 8 * grey.itemsize, 259: 8, 262: 1, 339: kind}


def encode_tiff(grey, tile=None, big=False, as_rgb_planes=False):
    pieces, tags = [grey], tags_of(grey)
    if tile:
        padded, tags = np.pad(grey, (0, tile)), tags | {322: tile, 323: tile}
        rows, columns = (range(0, length, tile) for length in grey.shape)
        pieces = [padded[top : top + tile, left : left + tile] for top in rows for left in columns]
    if as_rgb_planes:
        pieces, tags = pieces * 3, tags | {262: 2, 277: 3, 284: 2}
    return wrap_tiff([zlib.compress(piece.tobytes()) for piece in pieces], tags, big)
