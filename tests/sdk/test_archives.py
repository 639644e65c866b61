"""Containers change no score, and broken or hostile ones get a report."""

import gzip
import io
import shutil
import subprocess
import tarfile
import zipfile

import numpy as np
import pytest

import roadboard
from roadboard import InvalidSubmission, limits
from tests.support.panoptic import (
    Image,
    frame_list,
    message,
    prepare,
    random_split,
    shard,
    tar_bytes,
    varint,
    write,
    zip_bytes,
)
from tests.support.stuffing import sparse

TRUTHS, PREDICTIONS = random_split(3)
WHOLE = shard(PREDICTIONS, account="Team@example.org")
SHARDS = {
    "wrapper/deep/part0": shard(PREDICTIONS[:4], account="Team@example.org"),
    "README.txt": shard(PREDICTIONS[4:9], method=None),
    "x.binproto-00002-of-00003": shard(PREDICTIONS[9:], account="team@EXAMPLE.org"),
}
LITTER = {
    "README.md": "June results: caf\xe9\r\n".encode("latin-1"),
    "notes": "Saved by Notepad".encode("utf-16"),
    "empty": b"",
    "train.log": b"10%\b\b\b20%",
    "__MACOSX/wrapper/x": b"\0\5\x16\7",
    "wrapper/._part0": b"\0\5\x16\7",
    ".DS_Store": b"\0\0\0\1Bud1",
    "Thumbs.db": b"\xd0\xcf\x11\xe0\0",
}
PACKED = {
    "protobuf": WHOLE,
    "gzip": gzip.compress(WHOLE),
    "tar": tar_bytes(SHARDS | LITTER, "w"),
    "tar.gz": tar_bytes(LITTER | SHARDS),
    "zip": zip_bytes(SHARDS | LITTER),
}


@pytest.fixture(scope="module")
def truth(tmp_path_factory):
    return prepare(TRUTHS, tmp_path_factory.mktemp("archives") / "truth")


@pytest.fixture
def score(truth, tmp_path):
    return lambda data: roadboard.score(truth, write(tmp_path / "misleading.zip", data))


@pytest.mark.parametrize(
    "data",
    [
        *PACKED.values(),
        b"".join(SHARDS.values()),
        tar_bytes({"long/" * 60 + name: data for name, data in SHARDS.items()}, format=tarfile.GNU_FORMAT),
        zip_bytes({name.replace("/", "\\"): data for name, data in (SHARDS | LITTER).items()}),
        message((9, frame_list(PREDICTIONS)), (77, "a newer field"), (2, "Method")),
    ],
    ids=[*PACKED, "cat", "long names", "backslashes", "header last"],
)
def test_the_content_decides(score, data):
    result = score(data)
    assert (result.metrics, result.info.method) == (score(WHOLE).metrics, "Method")


def test_a_folder(score, truth, tmp_path):
    for name, data in (SHARDS | LITTER).items():
        write(tmp_path / "folder" / name, data)
    assert roadboard.score(truth, tmp_path / "folder").metrics == score(WHOLE).metrics


def test_member_order_does_not_pick_the_description(score):
    members = [(name, shard(PREDICTIONS[n::2], extra=[(5, name)])) for n, name in enumerate("ab")]
    assert {score(tar_bytes(dict(order))).info.description for order in (members, members[::-1])} == {"a"}


def test_paths_in_an_archive_are_never_written(score, tmp_path):
    target = tmp_path / "escaped"
    for pack in (tar_bytes, zip_bytes):
        assert score(
            pack({str(target): shard(PREDICTIONS[:3]), f"../../..{target}": shard(PREDICTIONS[3:])})
        ).frames
    assert [path.name for path in tmp_path.iterdir()] == ["misleading.zip"]


def tar_header(size=0, **attributes):
    entry = tarfile.TarInfo("member")
    entry.size = size
    for name, value in attributes.items():
        setattr(entry, name, value)
    return entry.tobuf(tarfile.GNU_FORMAT)


def test_links_are_never_followed(score, tmp_path):
    link = tar_header(type=tarfile.SYMTYPE, linkname=str(write(tmp_path / "theirs", WHOLE)))
    with pytest.raises(InvalidSubmission, match=r"(?s)Links or devices.*Missing frames"):
        score(link + bytes(1024))


@pytest.mark.parametrize("kind", PACKED)
def test_a_cut_off_file_says_so(score, kind):
    data = PACKED[kind]
    end = len(data.rstrip(b"\0")) if kind == "tar" else len(data)
    for cut in [*range(600, end, 512), 1024, end - 1]:
        with pytest.raises(InvalidSubmission, match="Incomplete"):
            score(data[:cut])


@pytest.mark.parametrize("kind", ["tar.gz", "zip", "gzip", "tar"])
def test_random_damage_is_reported_or_harmless(score, kind):
    rng = np.random.default_rng(0)
    expected = score(WHOLE).metrics
    reports = 0
    for _ in range(150):
        damaged = bytearray(PACKED[kind])
        for position in (
            rng.integers(-400, 600, 2) if rng.random() < 0.6 else rng.integers(0, len(damaged), 1)
        ):
            damaged[position] = rng.integers(256)
        try:
            metrics = score(bytes(damaged)).metrics
        except InvalidSubmission:
            reports += 1
        else:
            assert kind == "tar" or metrics == expected  # A plain tar has no checksum of its files.
    assert reports > 30


@pytest.mark.parametrize(
    ("data", "words"),
    [
        (gzip.compress(tar_header(size=2**40)), "unpacks to more than"),
        (
            gzip.compress(tar_header(size=2**33, type=tarfile.XHDTYPE) + bytes(2000)),
            "tar headers is over the limit",
        ),
        (tar_header(size=-512) + bytes(2000), "Damaged"),
        (gzip.compress(WHOLE + varint(99 << 3 | 2) + varint(2**40)), "does not parse"),
        (zip_bytes({"a": WHOLE}, zipfile.ZIP_BZIP2), "other than zip's usual Deflate"),
    ],
    ids=["huge member", "huge header", "negative size", "huge field", "bzip2"],
)
def test_bombs_are_refused_by_their_headers(score, data, words):
    with pytest.raises(InvalidSubmission, match=words):
        score(data)


@pytest.mark.parametrize("pack", [tar_bytes, zip_bytes])
def test_the_limits_on_members_and_size(score, monkeypatch, pack):
    monkeypatch.setattr(limits, "ARCHIVE_BASE_MEMBERS", 3)
    monkeypatch.setattr(limits, "ARCHIVE_MEMBERS_PER_FRAME", 0)
    monkeypatch.setattr(limits, "UNPACKED_BASE_BYTES", 100_000)
    assert score(pack(SHARDS)).frames
    with pytest.raises(InvalidSubmission, match="limit of 3 files"):
        score(pack(SHARDS | {"one more": b""}))
    with pytest.raises(InvalidSubmission, match="unpacks to more than"):
        score(pack({"all": WHOLE, "padding": b" " * 200_000}))


def test_a_gzip_stream_cannot_go_on_forever(score, monkeypatch):
    monkeypatch.setattr(limits, "UNPACKED_BASE_BYTES", 100_000)
    with pytest.raises(InvalidSubmission, match="unpacks to more than"):
        score(gzip.compress(PACKED["tar"] + bytes(3_000_000)))


def test_one_message_past_two_gigabytes(score, truth, tmp_path):
    """Its bulk is frames that the split does not ask for, written as holes in a sparse file."""
    hole = 15 << 20
    start = Image([1], context="elsewhere").frame() + varint(99 << 3 | 2) + varint(hole)
    filler = b"\x0a" + varint(len(start) + hole) + start
    count, wanted = 140, frame_list(PREDICTIONS)
    with (tmp_path / "huge").open("wb") as file:
        file.write(b"\x4a" + varint(count * (len(filler) + hole) + len(wanted)))
        for _ in range(count):
            file.write(filler)
            file.seek(hole, io.SEEK_CUR)
        file.write(wanted)
        assert file.tell() > 2**31
    result = roadboard.score(truth, tmp_path / "huge")
    assert (result.metrics, result.ignored_frames) == (score(WHOLE).metrics, count)


@pytest.mark.skipif(shutil.which("tar") is None, reason="needs GNU tar")
@pytest.mark.parametrize(
    "options",
    [
        ["--format=gnu"],
        ["--format=v7"],
        ["--format=ustar"],
        ["--format=posix", "--pax-option=comment=for all files"],
        ["--format=gnu", "--sparse"],
        *(["--format=posix", f"--sparse-version={version}"] for version in ("0.0", "0.1", "1.0")),
    ],
    ids=" ".join,
)
@pytest.mark.parametrize("compression", ["--gzip", "--no-auto-compress"])
def test_every_format_of_gnu_tar(score, tmp_path, options, compression):
    """The shard has enough holes that a map of them takes several blocks."""
    folder = tmp_path / "maps" / ("caf\xe9" if "--format=v7" in options else "caf\xe9" * 19)
    folder.mkdir(parents=True)
    with (folder / "shard").open("wb") as file:
        for _ in range(60):
            file.write(varint(99 << 3 | 2) + varint(10_000))
            file.seek(10_000, io.SEEK_CUR)
        file.write(WHOLE)
    command = ["tar", "--create", compression, *options, "maps"]
    data = subprocess.run(command, cwd=tmp_path, capture_output=True, check=True).stdout
    assert score(data).metrics == score(WHOLE).metrics


@pytest.mark.parametrize("extents", [[0, 4, 2, 4], [0, 9], [6, 4], [0, 2**70]])
def test_a_sparse_file_cannot_point_backwards_or_outside(score, extents):
    with pytest.raises(InvalidSubmission, match="garbled"):
        score(sparse(extents, 8, b"12345678") + bytes(1024))
