"""Mutates valid input for the parsers that we wrote. A target tells whether each mutant was accepted."""

import random
import sys
from contextlib import suppress
from unittest import mock

import imagecodecs
import numpy as np

import roadboard
from roadboard import limits
from roadboard.errors import Problem
from roadboard.formats import planes
from roadboard.formats.buffers import fresh
from roadboard.formats.png import Png
from roadboard.formats.work_budget import unmetered
from roadboard.tracks.panoptic.tfrecord import encode_record, read_records
from roadboard.tracks.stq.png_to_rle import RunDecoder
from roadboard.v1.panoptic_pb2 import CameraSegmentationSubmission
from tests.support import obstacle
from tests.support.panoptic import Image, prepare, shard, tar_bytes, tfrecord, write, zip_bytes
from tests.support.pngs import filter_rows, wrap
from tests.support.stuffing import STUFFINGS, Split
from tests.support.tiffs import encode_tiff, tags_of, wrap_tiff

IMAGES = [
    Image(
        [2001, 2002, 20000], {1: (1, True), 2: (-7, True)}, camera=n, coverage=np.array([[1, 2, 1]], np.uint8)
    )
    for n in (1, 2)
]
TELLING = [
    b"\0",
    b"\xff",
    b"\x80",
    b"\x7f",
    b"\x4a",
    b"\x0a",
    b"\x0b",
    b"\xff" * 9 + b"\x01",
    b"\x80" * 11,
    b"\xff\xff\xff\x7f",
]


def mutated(rng, data):
    data = bytearray(data)
    for _ in range(rng.choice([1, 1, 1, 2, 5])):
        at, length = rng.randrange(len(data) + 1), rng.choice([1, 1, 2, 8, 64])
        new = rng.choice(
            [rng.choice(TELLING), rng.randbytes(length), data[rng.randrange(len(data) + 1) :][:length]]
        )
        data[at : at + rng.choice([len(new), len(new), len(new), 0, length, len(data)])] = new
    return bytes(data)


def accepts(refusal, action, *arguments):
    try:
        action(*arguments)
    except refusal:
        return False
    return True


def protobuf(folder, seed, rounds):
    """What is accepted, Google's parser accepts too, and its own encoding of that scores the same."""
    rng, truth, verdicts = random.Random(seed), prepare(IMAGES, folder / "truth"), []
    for _ in range(rounds):
        data = mutated(rng, shard(IMAGES, extra=[(5, "A description, which any bytes may spoil")]))
        try:
            result = roadboard.score(truth, write(folder / "file", data), jobs=1)
        except roadboard.InvalidSubmission:
            verdicts.append(False)
            continue
        canonical = CameraSegmentationSubmission.FromString(data).SerializeToString()
        again = roadboard.score(truth, write(folder / "file", canonical), jobs=1)
        assert (again.metrics, again.info) == (result.metrics, result.info), data
        verdicts.append(True)
    return verdicts


def tfrecords(folder, seed, rounds):
    """Half of the mutants get right checksums, so that they reach what lies behind them."""
    rng, whole, verdicts = random.Random(seed), tfrecord(IMAGES), []
    records = [record for record, _ in read_records(write(folder / "labels", whole))]
    for number in range(rounds):
        resealed = b"".join(
            encode_record(mutated(rng, each) if rng.random() < 0.7 else each) for each in records
        )
        file = write(folder / "labels", resealed if number % 2 else mutated(rng, whole))
        verdicts.append(
            accepts(roadboard.InvalidLabels, roadboard.import_labels, "waymo", file, folder / "truth")
        )
    return verdicts


def png_kernel(folder, seed, rounds):
    """The rows are mutated before they are compressed, and libpng is the judge."""
    rng, decoder, verdicts = random.Random(seed), RunDecoder(), []
    for _ in range(rounds):
        height, width = rng.randint(1, 9), rng.choice([1, 2, 3, 4, 5, 7, 8, 9, 31, 32, 33, 70])
        values = rng.choices([0, 0, 1, 255, 256, 65535], k=height * width)
        pixels = (
            np.array(values, np.uint16)
            .repeat(rng.choice([1, 3, 40]))[: height * width]
            .reshape(height, width)
        )
        data = wrap(mutated(rng, filter_rows(pixels, rng.choices(range(5), k=height))), width, height, 16)
        data = mutated(rng, data) if rng.random() < 0.2 else data
        try:
            ends, values = decoder.decode(png := Png.parse(data))
        except Problem:
            verdicts.append(False)
            continue
        assert values.repeat(np.diff(ends, prepend=0)).tolist() == png.pixels().ravel().tolist(), data
        verdicts.append(True)
    return verdicts


def archives(folder, seed, rounds):
    """Of score maps in every form, mutated inside or out."""
    rng, label = random.Random(seed), np.eye(4, dtype=np.uint8)
    truth = obstacle.prepare({("s", "1"): label}, folder / "truth")
    roadboard.pack(
        obstacle.write_folder(folder / "maps", obstacle.as_files({("s", "1"): label / 2})),
        folder / "packed",
        roadboard.SubmissionInfo(),
    )
    forms = {
        "s/1.npy": obstacle.npy(label / 2),
        "s/1.png": imagecodecs.png_encode(label),
        "shard": (folder / "packed").read_bytes(),
    }
    verdicts = []
    for _ in range(rounds):
        name, pack = (
            rng.choice([*forms]),
            rng.choice([tar_bytes, zip_bytes, lambda files: tar_bytes(files, "w")]),
        )
        data = (
            pack({name: mutated(rng, forms[name])})
            if rng.random() < 0.5
            else mutated(rng, pack({name: forms[name]}))
        )
        verdicts.append(
            accepts(roadboard.InvalidSubmission, roadboard.check, truth, write(folder / "file", data))
        )
    return verdicts


def saved_maps(folder, seed, rounds):
    """The encodings that a library decodes. A file scores alike twice, and a checksum guards its scores."""
    rng, grey, verdicts = random.Random(seed), np.arange(20 * 24, dtype=np.uint8).reshape(20, 24), []
    colour, truth = np.dstack([grey] * 3), obstacle.prepare({("s", "1"): grey % 7 == 0}, folder / "truth")
    tiffs = [
        wrap_tiff([grey.tobytes()], tags_of(grey) | {259: 1}),
        encode_tiff(grey / np.float32(255)),
        encode_tiff(grey, tile=16, big=True),
        encode_tiff(grey, as_rgb_planes=True),
    ]
    checked = [obstacle.npz(grey), obstacle.npz(grey, save=np.savez), imagecodecs.png_encode(colour)]
    wide = obstacle.deflate64_zip({"s/1": obstacle.npy(grey)})
    expected = roadboard.score(truth, write(folder / "file", wide), jobs=1).metrics
    for _ in range(rounds):
        form = rng.choice([*tiffs, *checked, wide])
        data = mutated(rng, form) if form is wide else zip_bytes({"s/1": mutated(rng, form)})
        result = verdict_of(roadboard.score, truth, write(folder / "file", data), jobs=1)
        assert result is None or result.metrics == roadboard.score(truth, folder / "file", jobs=1).metrics
        assert result is None or form in tiffs or result.metrics == expected, data
        verdicts.append(result is not None)
    return verdicts


def byte_planes(folder, seed, rounds):
    """A section or a setting is mutated and the checksum made right, so that it reaches the kernels."""
    rng, verdicts = random.Random(seed), []
    for _ in range(rounds):
        dtype, shape = rng.choice([np.uint16, np.uint32]), (rng.randint(1, 5), rng.choice([1, 15, 16, 40]))
        image = np.random.default_rng(rng.getrandbits(32)).integers(0, 1 << rng.randint(1, 16), shape, dtype)
        image.flags.writeable = False
        prediction = planes.Prediction(rng.randrange(3), rng.randrange(2), 0)
        is_packed = np.array([rng.random() < 0.7 for _ in range(image.itemsize)])
        sections = planes.plane_sections(image, np.arange(len(image)), prediction, is_packed, fresh)
        sections, palette = [list(map(bytes, pair)) for pair in sections], b""
        pair, side, fault = rng.choice(sections), rng.randrange(2), rng.randrange(5)
        if fault == 0 and pair[0]:
            pair[0] = imagecodecs.zstd_encode(mutated(rng, imagecodecs.zstd_decode(pair[0])))
        elif fault == 1:
            prediction = planes.Prediction(*(rng.choice([0, 1, 2, 15, 255]) for _ in range(3)))
        elif fault == 2:
            palette = rng.randbytes(rng.choice([1, 4, 1024, 1 << 18]))
        else:
            pair[side] = mutated(rng, pair[side])
        data = planes.assemble(palette, sections, prediction)
        images = [np.full(shape, filling, dtype) for filling in (0, 255)]
        for out in images:  # What the buffers held before must not show.
            used = lambda purpose, size, kind, filling=out[0, 0]: np.full(size, filling, kind)  # noqa: E731
            is_accepted = accepts(ValueError, planes.decode_into, out, data, unmetered, used)
        assert not is_accepted or np.array_equal(*images), data
        verdicts.append(is_accepted)
    return verdicts


SHRINKING = 50
MOST_WORK = 60
"""Times an honest file's."""


def small_bases():
    """What every split is allowed, however small. Less of it lets a quick test get far beyond it."""
    names = [name for name in vars(limits) if "_BASE_" in name and name != "FRAME_BASE_BYTES"]
    return mock.patch.multiple(limits, **{name: getattr(limits, name) // SHRINKING for name in names})


def work_of_checking(truth, file):
    """Counted from outside the reader's own budget: calls, and the bytes that are streamed or inflated."""
    work, inflate = 0, imagecodecs.deflate_decode

    def count(frame, event, value):
        nonlocal work
        work += event in ("call", "c_call")
        if event == "return" and frame.f_code.co_name == "readinto":
            work += (value or 0) / 1024

    def counted_inflate(data, **options):
        nonlocal work
        work += len(data) / 4
        return inflate(data, **options)

    with mock.patch.object(imagecodecs, "deflate_decode", counted_inflate):
        sys.setprofile(count)
        try:
            with suppress(roadboard.InvalidSubmission):
                roadboard.check(truth, file, jobs=1)
        finally:
            sys.setprofile(None)
    return work


def verdict_of(action, truth, file, jobs):
    try:
        return action(truth, file, jobs=jobs)
    except roadboard.InvalidSubmission:
        return None


def stuffed_files(folder, seed, rounds):
    """No stuffing takes more than a fixed multiple of an honest file's work, changes a score, or
    divides `check` from `score`."""
    rng, split, verdicts = random.Random(seed), Split(12, 48, 64), []
    honest = {}
    for track in STUFFINGS:
        truth, file = split.prepare(track, folder / track), write(folder / "file", split.honest(track))
        honest[track] = truth, roadboard.score(truth, file).metrics, work_of_checking(truth, file)
    kinds = [(track, kind) for track in STUFFINGS for kind in STUFFINGS[track]]
    with small_bases():
        for number in range(rounds // 3):
            (track, kind), amount = kinds[number % len(kinds)], int(10 ** rng.uniform(2.5, 5.5))
            truth, metrics, honest_work = honest[track]
            data = STUFFINGS[track][kind](split, amount)
            is_mutant = rng.random() < 0.2
            file = write(folder / "file", mutated(rng, data) if is_mutant else data)
            assert work_of_checking(truth, file) <= MOST_WORK * honest_work, (kind, amount)
            result = verdict_of(roadboard.score, truth, file, jobs=2)
            assert (result is None) == (verdict_of(roadboard.check, truth, file, jobs=1) is None)
            assert result is None or is_mutant or result.metrics == metrics, (kind, amount)
            verdicts.append(result is not None)
    return verdicts


TARGETS = {
    target.__name__: target
    for target in (protobuf, tfrecords, png_kernel, archives, saved_maps, byte_planes, stuffed_files)
}
