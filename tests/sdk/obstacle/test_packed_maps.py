"""The two encodings of an ObstacleFrame."""

import io
import itertools
import struct
import zlib

import imagecodecs
import numpy as np
import pytest
from scipy import ndimage

import roadboard
from roadboard.dataset.frames import Frame
from roadboard.errors import Problem
from roadboard.formats import planes
from roadboard.formats.buffers import ReusedBuffers, fresh
from roadboard.formats.work_budget import unmetered
from roadboard.submission.reader import ReadOptions
from roadboard.tracks.obstacle.proto_codec import decode_frame, encode_frame
from roadboard.tracks.obstacle.reader import read_predictions
from roadboard.tracks.obstacle.score_maps import ScoreMap
from roadboard.v1.obstacle_pb2 import ObstacleFrame, ObstacleSubmission
from tests.support.stuffing import difference_planes

RNG = np.random.default_rng(0)
SMALL = ndimage.gaussian_filter(RNG.normal(size=(64, 128)), 2).astype(np.float32) * 9
LOGITS = ndimage.zoom(SMALL, 4, order=1, grid_mode=True, mode="nearest")
SMOOTH = 1 / (1 + np.exp(-LOGITS))
KINDS = {
    "float32": SMOOTH,
    "float16": SMOOTH.astype(np.float16),
    "float64": np.exp(LOGITS.astype(np.float64)),
    "logits": LOGITS,
    "noisy": SMOOTH + RNG.normal(0, 0.02, SMOOTH.shape).astype(np.float32),
    "clipped": LOGITS.clip(0, 1),
    "constant": SMOOTH * 0 + 0.3,
    "bfloat16": (SMOOTH.view(np.uint32) >> 16 << 16).view(np.float32),
    "mask": (LOGITS > 1).astype(np.float32),
    "8 bits": (SMOOTH * 255).astype(np.uint8),
    "8 bits as fractions": np.rint(SMOOTH * 255) / 255,
    "three decimals": SMOOTH.round(3),
}


def read_by_the_proto(data, height, width, size):
    """Follows the comment in obstacle.proto, in Python's integers."""
    assert data[-4:] == struct.pack("<I", zlib.crc32(data[:-4]))
    vertical, horizontal, shift, count = data[-8:-4]
    stream = io.BytesIO(data)
    palette, *sections = map(stream.read, struct.unpack(f"<{1 + 2 * count}I", data[-12 - 8 * count : -8]))
    codes = 0
    for number, (lengths, content) in enumerate(zip(sections[::2], sections[1::2], strict=True)):
        if lengths:
            cut, halves = io.BytesIO(content), [divmod(n, 16)[::-1] for n in imagecodecs.zstd_decode(lengths)]
            words = [[*cut.read(length).ljust(8, b"\0")] for length in itertools.chain(*halves)]
            bits = np.unpackbits(np.array(words, np.uint8)[..., None], 2, bitorder="little")
            plane = np.packbits(bits, 1, bitorder="little")
        else:
            plane = np.frombuffer(imagecodecs.zstd_decode(content), np.uint8)
        codes = codes + (plane.reshape(height, -1)[:, :width].astype(object) << 8 * number)
    values = np.where(codes % 2, -(codes + 1) // 2, codes // 2) << shift
    values = values.cumsum(1) if horizontal else values
    for y in range(1, height if vertical else 0):
        values[y] += 2 * values[y - 1] - values[y - 2] if min(y, vertical) == 2 else values[y - 1]
    values = (values % 256**count).astype(f"u{count}")
    return np.frombuffer(palette, f"u{size}")[values] if palette else values


@pytest.mark.parametrize("size", [1, 2, 4, 8])
def test_arbitrary_bits_come_back_under_every_setting(size):
    rng, buffers = np.random.default_rng(size), ReusedBuffers()
    for vertical, horizontal, width in itertools.product(range(3), range(2), [1, 7, 16, 17, 100]):
        shape, shift = (rng.integers(1, 6), width), int(rng.choice([0, rng.integers(8 * size)]))
        image = np.frombuffer(rng.bytes(size * shape[0] * width), f"u{size}").reshape(shape)
        image = image >> int(rng.choice([0, rng.integers(8 * size)])) << shift
        image.flags.writeable = False
        prediction, is_packed = planes.Prediction(vertical, horizontal, shift), rng.random(size) < 0.7
        sections = planes.plane_sections(image, np.arange(len(image)), prediction, is_packed, buffers)
        data, out = planes.assemble(b"", sections, prediction), np.empty_like(image)
        planes.decode_into(out, data, unmetered, buffers)
        assert np.array_equal(out, image)
        assert np.array_equal(read_by_the_proto(data, *shape, size), image)


@pytest.mark.parametrize("kind", KINDS)
def test_nothing_is_lost_in_no_larger_a_file_than_deflate_gives(kind):
    scores = KINDS[kind]
    frame = encode_frame("s", "1", ScoreMap(scores))
    assert decode_frame(frame, scores.shape).values.tobytes() == scores.tobytes()
    assert read_by_the_proto(frame.planes, *scores.shape, scores.itemsize).tobytes() == scores.tobytes()
    rivals = zlib.compress(scores.tobytes()), imagecodecs.deflate_encode(difference_planes(scores), level=2)
    # Each plane repeats the outlines of small islands, which whole values give only once.
    assert len(frame.planes) <= min(map(len, rivals)) * (1.03 if kind == "clipped" else 1)


@pytest.mark.parametrize("kind", ["constant", "mask", "bfloat16", "8 bits as fractions"])
@pytest.mark.parametrize("count", [1, 5000])
def test_noise_that_the_sample_misses(kind, count):
    scores = KINDS[kind].copy()
    scores.reshape(-1)[-count:] = RNG.normal(size=count)
    scores[0, :2] = 0.0, -0.0
    frame = encode_frame("s", "1", ScoreMap(scores))
    assert decode_frame(frame, scores.shape).values.tobytes() == scores.tobytes()


@pytest.mark.parametrize(("kind", "number"), [("float16", 1), ("float32", 2), ("float64", 5)])
def test_frames_in_deflate_are_read(kind, number):
    scores = KINDS[kind]
    data = zlib.compress(difference_planes(scores), 1)
    frame = ObstacleFrame(height=len(scores), width=scores.shape[1], type=number, scores=data)
    assert decode_frame(frame, scores.shape).values.tobytes() == scores.tobytes()


def test_a_reader_that_knows_only_deflate_finds_no_type():
    assert not encode_frame("s", "1", ScoreMap(SMALL)).HasField("type")


def test_every_flipped_bit_and_every_cut_is_noticed():
    frame = encode_frame("s", "1", ScoreMap(SMOOTH[:4, :16]))
    whole = frame.planes
    flips = [(int.from_bytes(whole) ^ 1 << bit).to_bytes(len(whole)) for bit in range(0, 8 * len(whole))]
    for frame.planes in [*flips, *(whole[:end] for end in range(len(whole)))]:
        with pytest.raises(Problem, match="damaged"):
            decode_frame(frame, (4, 16))


def test_maps_outlive_the_reading_unless_buffers_are_reused(tmp_path):
    frames = [Frame("s", str(n), *SMALL.shape) for n in range(3)]
    with roadboard.ObstacleWriter(tmp_path / "file") as writer:
        for n, frame in enumerate(frames):
            writer.add(*frame.key, SMALL + n)
    options = ReadOptions(1, lambda _: None, {})
    for allocate, keep in ((fresh, np.asarray), (ReusedBuffers(), np.array)):
        maps, _ = read_predictions(
            frames, tmp_path / "file", options, lambda _, each, keep=keep: keep(each.values), allocate
        )
        assert all(np.array_equal(maps[n], SMALL + n) for n in range(3))


def written(path, scores):
    with roadboard.ObstacleWriter(path) as writer:
        writer.add("s", "1", scores)
    return ObstacleSubmission.FromString(path.read_bytes()).score_maps.frames[0]


def test_tensors_are_written_as_their_numbers(tmp_path):
    torch = pytest.importorskip("torch")
    tensor = torch.tensor(SMALL, requires_grad=True)[None, None] * 1
    for each, array in [
        (tensor, SMALL),
        (tensor.half(), SMALL.astype(np.float16)),
        (tensor.bfloat16(), tensor.bfloat16().float().detach().numpy()),
        (tensor.mT, SMALL.T),
        (tensor > 0, SMALL > 0),
    ]:
        assert written(tmp_path / "file", each) == written(tmp_path / "file", array)
    for mistake, words in [
        (tensor.expand(2, 1, -1, -1), r"not height by width.*\(2, 1, 64, 128\)"),
        (tensor.bfloat16() / 0, "NaN"),
        (tensor.to("meta"), "`scores` cannot be read"),
        (tensor.cfloat(), "not real numbers"),
    ]:
        with pytest.raises(ValueError, match=f"s,1: .*{words}"):
            written(tmp_path / "file", mistake)


@pytest.mark.parametrize("mistake", [None, {"scores": SMALL}, [[1, 2], [3]], "scores.npy"])
def test_what_is_no_array_is_refused_with_its_frame(tmp_path, mistake):
    with pytest.raises(ValueError, match="s,1: "):
        written(tmp_path / "file", mistake)
