"""The CRC-32 of zip and PNG files."""

from typing import cast

import imagecodecs


def crc32(data: bytes | memoryview, so_far: int = 0) -> int:
    """By libdeflate. zlib's is far slower, and ISA-L's leaves the vector registers slowing later SSE code."""
    return int(imagecodecs.deflate_crc32(cast(bytes, data), so_far))
