"""Limits on input. They depend on the file and the public frame list alone; docs/formats.md states them."""

KIB = 1 << 10
MIB = 1 << 20
GIB = 1 << 30

ARCHIVE_BASE_MEMBERS = 20_000
ARCHIVE_MEMBERS_PER_FRAME = 10
ARCHIVE_INDEX_BYTES = 64 * MIB
TAR_HEADER_BYTES = 64 * KIB
UNPACKED_BASE_BYTES = 8 * GIB
"""What any split allows. Each track adds an amount per pixel of the split."""

PROTOBUF_FIELDS = 1_000_000
HEADER_BYTES = 48 * KIB
FRAME_BASE_BYTES = 16 * MIB

IMAGE_SIDE = 16_384
IMAGE_PIXELS = 1 << 25
RESIZED_PIXEL_RATIO = 4
"""For a map that is larger than its frame. In float32 it then still fits the frame's share of the budget."""
RESIZED_PIXELS = 1 << 23
PNG_CHUNKS = 20_000

TRACKS_PER_CONTEXT = 200_000
ID_MAPPING_ENTRIES = 1 << 16
HDF5_CHUNKS = 16_384

# Those above hold for one thing at a time. These bound the work on a whole file; see work_budget.py.
FINDING_BASE_STEPS = 200_000
FINDING_STEPS_PER_ITEM = 64
"""For each file in an archive, and each frame."""
FINDING_STEPS_PER_WANTED_FRAME = 4096
FINDING_BOUGHT_BASE_STEPS = 4_000_000
FINDING_BOUGHT_STEPS_PER_FRAME = 32_768
FRAME_BYTES_PER_STEP = 4 * KIB
FRAME_WRAPPING_BYTES = 4 * KIB

DECODING_BASE_STEPS = 300_000
DECODING_STEPS_PER_FRAME = 1024
SPLIT_BYTES_PER_DECODING_STEP = 256

FILE_BYTES_PER_STEP = 8
FILE_BYTES_PER_FRAME = 128
BOUGHT_FRAMES = 200_000

SPARE_BASE_BYTES = 256 * MIB
SPARE_RATIO = 16
SPARE_BOUGHT_BYTES = GIB
STUFFING_BYTES = 2 * MIB


def readable_size(size: int) -> str:
    for unit, name in ((GIB, "GiB"), (MIB, "MiB"), (KIB, "KiB")):
        if size >= unit:
            return f"{round(size / unit, 1):,g} {name}"
    return f"{size} bytes"
