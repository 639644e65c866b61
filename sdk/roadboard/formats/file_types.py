"""Tells what a file is from its first bytes, since names decide nothing."""

import codecs
import re
import tarfile

HEAD_BYTES = 1 << 16
"""More than a submission's text fields may take, so the head of a shard always holds binary data."""

NPZ = "NumPy .npz"

_SIGNATURES = {
    b"\x1f\x8b\x08": "gzip",
    b"PK\x03\x04": "zip",
    b"PK\x05\x06": "zip",
    b"PK00PK\x03\x04": "zip",
    b"PK\x07\x08": "split zip",
    b"BZh91AY&SY": "bzip2",
    b"\xfd7zXZ\x00": "xz",
    b"\x28\xb5\x2f\xfd": "zstd",
    b"7z\xbc\xaf\x27\x1c": "7z",
    b"Rar!\x1a\x07": "RAR",
    b"\x89PNG\r\n\x1a\n": "PNG",
    b"\xff\xd8\xff": "JPEG",
    b"%PDF-": "PDF",
    b"PAR1\x15": "Parquet",
    b"\x93NUMPY": "NumPy",
    b"\x89HDF\r\n\x1a\n": "HDF5",
    **dict.fromkeys((b"II*\0", b"MM\0*", b"II+\0", b"MM\0+"), "TIFF"),
    b"\x80\x02\x8a\x0al\xfc\x9cF\xf9 j\xa8P\x19": "PyTorch",  # Before version 1.6.
    b"v/1\x01": "OpenEXR",
}
_PATTERNS = {
    "pickle": rb"\x80[\x02-\x05]",
    "WebP": rb"RIFF....WEBP",
    "GIF": rb"GIF8[79]a",
    "BMP": rb"BM....\0\0\0\0",
    "Netpbm": rb"P[4-6fF]\s+[0-9#]",
    "MATLAB": rb"MATLAB [0-9.]+ MAT-file",
    "safetensors": rb'....\0\0\0\0\{"',
}
_ZIP_NAME_SIZE, _ZIP_NAME = slice(26, 28), 30
_BINARY_BYTE = re.compile(rb"[\x00-\x07\x0e-\x1a\x1c-\x1f]")


def file_type(head: bytes) -> str | None:
    """The name of a well-known format, "text", or None for anything else, protobuf included."""
    if _is_tar(head):
        return "tar"
    for signature, name in _SIGNATURES.items():
        if head.startswith(signature):
            return _zip_type(head) if name == "zip" else name
    if head.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)) or not _BINARY_BYTE.search(head):
        return "text"
    return next((name for name, pattern in _PATTERNS.items() if re.match(pattern, head, re.DOTALL)), None)


def _zip_type(head: bytes) -> str:
    """By the name of its first file."""
    name = head[_ZIP_NAME : _ZIP_NAME + int.from_bytes(head[_ZIP_NAME_SIZE], "little")]
    return NPZ if name.endswith(b".npy") else "PyTorch" if name.endswith(b"/data.pkl") else "zip"


def _is_tar(head: bytes) -> bool:
    if head == bytes(tarfile.RECORDSIZE):  # An empty one.
        return True
    try:
        tarfile.TarInfo.frombuf(head[: tarfile.BLOCKSIZE], "utf-8", "replace")
    except tarfile.HeaderError:
        return False
    return True
