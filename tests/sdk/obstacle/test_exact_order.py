"""Only the order of the scores counts, however close they are, and in whichever type they come."""

import json
from fractions import Fraction

import numpy as np
import pytest

import roadboard
from roadboard.tracks.obstacle import external_sort
from roadboard.tracks.obstacle.thresholds import threshold_text
from roadboard.v1.obstacle_pb2 import ObstacleFrame, ObstacleSubmission
from tests.support.obstacle import as_zip, hdf5, npy, pictures_of_masks, prepare, random_split, write_folder
from tests.support.obstacle_oracle import oracle
from tests.support.panoptic import write, zip_bytes

LONG = np.longdouble
IS_X86 = np.finfo(LONG).nmant == 63
LEVELS = 1000

# Each rises strictly over 0 to LEVELS.
TRANSFORMS = {
    "a sigmoid near 1": lambda n: 1 - (LEVELS - n) * 2.0**-53,
    "tiny likelihoods": lambda n: np.exp((n - LEVELS) * 0.5 - 200),
    "subnormal, around zero": lambda n: (n - 400) * 5e-324,
    "huge": lambda n: (n - 400) * 1e305,
    "big-endian": lambda n: (1 + n * 2.0**-52).astype(">f8"),
    "int32": lambda n: (2**31 - 1 - LEVELS + n).astype(np.int32),
    "uint32": lambda n: (2**32 - 1 - LEVELS + n).astype(">u4"),
    "lowest int64": lambda n: np.int64(-(2**63)) + n,
    "highest int64": lambda n: (np.int64(2**63 - 1 - LEVELS) + n).astype(">i8"),
    "uint64": lambda n: np.uint64(2**64 - 1 - LEVELS) + n.astype(np.uint64),
}
if IS_X86:
    TRANSFORMS["long double near 1"] = lambda n: 1 + n.astype(LONG) * LONG(2) ** -63
    TRANSFORMS["long double past float64"] = lambda n: np.exp((n - 500).astype(LONG) * 20)


@pytest.fixture(autouse=True)
def merged_in_many_pieces(monkeypatch):
    small = {"BATCH_PIXELS": 12_000, "ROAD_FENCE_STEP": 30, "OBSTACLE_FENCE_STEP": 4, "RANGE_ENTRIES": 500}
    for name, value in small.items():
        monkeypatch.setattr(external_sort, name, value)


def ranked_split(seed):
    labels, maps = random_split(seed, "float64")
    return labels, {key: np.rint(LEVELS * each.clip(0, 1)).astype(np.int64) for key, each in maps.items()}


def files_of(maps, encode=npy):
    return {f"{sequence}/{frame}": encode(scores) for (sequence, frame), scores in maps.items()}


def outcome(truth, file):
    result = roadboard.score(truth, file)
    details = json.loads(json.dumps(result.details, allow_nan=False))
    pictures = pictures_of_masks(truth, file, details)
    assert pictures
    return result, (result.metrics, result.sequences, details["curves"]["precision"], pictures)


def assert_alike(found, expected):
    """Sums that are cut into other pieces round differently."""
    assert found[0] == pytest.approx(expected[0], abs=1e-13)
    assert found[1] == {name: pytest.approx(scores, abs=1e-13) for name, scores in expected[1].items()}
    assert found[2:] == expected[2:]


@pytest.mark.parametrize(("seed", "name"), list(enumerate(TRANSFORMS)))
def test_a_rising_transform_changes_nothing(tmp_path, seed, name):
    labels, ranks = ranked_split(seed)
    truth = prepare(labels, tmp_path / "truth", window=2)
    plain, expected = outcome(truth, write(tmp_path / "ranks", as_zip(ranks)))
    assert plain.metrics == pytest.approx(oracle(labels, ranks, window=2)[0], abs=1e-11)
    maps = {key: TRANSFORMS[name](each) for key, each in ranks.items()}
    folder = write_folder(tmp_path / "maps", files_of(maps))
    roadboard.pack(folder, tmp_path / "packed")
    with roadboard.ObstacleWriter(tmp_path / "written") as writer:
        for key, scores in maps.items():
            writer.add(*key, scores)
    write(tmp_path / "hdf5", zip_bytes(files_of(maps, lambda scores: hdf5(scores, compression="gzip"))))
    threshold = TRANSFORMS[name](np.array([int(plain.details["threshold"])]))[0]
    for form in ("maps", "packed", "written", "hdf5"):
        result, found = outcome(truth, tmp_path / form)
        assert_alike(found, expected)
        assert np.dtype(result.details["score_type"]).type(threshold_text(result.details)) == threshold
        assert threshold in result.statistics["thresholds"]
        if not name.startswith("long"):
            assert result.details["threshold"] == threshold.item()


@pytest.mark.parametrize("name", [name for name in TRANSFORMS if not name.startswith("long")])
def test_a_fixed_threshold_is_not_rounded(tmp_path, name):
    labels, ranks = ranked_split(1)
    assert any((each == 501).any() for each in ranks.values())
    truth = prepare(labels, tmp_path / "plain", threshold=501, window=2)
    _, expected = outcome(truth, write(tmp_path / "ranks", as_zip(ranks)))
    threshold = TRANSFORMS[name](np.array([501]))[0].item()
    truth = prepare(labels, tmp_path / "truth", threshold=threshold, window=2)
    maps = {key: TRANSFORMS[name](each) for key, each in ranks.items()}
    result, found = outcome(truth, write(tmp_path / "maps", zip_bytes(files_of(maps))))
    assert_alike(found, expected)
    assert result.details["threshold"] == threshold


@pytest.mark.parametrize("seed", range(4))
def test_types_that_differ_between_frames_share_one_order(tmp_path, seed):
    """Each type has the neighbours that it can hold of a few numbers, so near ties are everywhere."""
    centres = [0, 1, 200, 2**24, 2**53, 2**62]
    pools = [np.array([0, 1, 199, 200, 201], dtype) for dtype in ("u1", "u2", "i2")]
    for dtype in ("i4", "i8", "u8"):
        near = [centre + step for centre in centres for step in (0, 1, 2)]
        pools.append(np.array([value for value in near if value <= np.iinfo(dtype).max], dtype))
    for dtype in ("f2", "f4", "f8", *["g"] * IS_X86):
        held = np.array(centres[: 3 if dtype == "f2" else None], dtype)
        steps = [np.nextafter(held, np.array(end, dtype)) for end in (-np.inf, np.inf)]
        pools.append(np.sort(np.concatenate([held, *steps])))

    def exact(pool):
        return [Fraction(*value.as_integer_ratio()) for value in pool.tolist()]

    order = sorted({value for pool in pools for value in exact(pool)})
    labels, levels = ranked_split(seed)
    maps, ranks = {}, {}
    for number, (key, level) in enumerate(levels.items()):
        pool = pools[(3 * number + seed) % len(pools)]
        picks = level * len(pool) // (LEVELS + 1)
        maps[key], ranks[key] = pool[picks], np.array([order.index(value) for value in exact(pool)])[picks]
    folder = write_folder(tmp_path / "maps", files_of(maps))
    roadboard.pack(folder, tmp_path / "packed")
    for fixed in (None, 1, 2**53 + 1):
        truth = prepare(labels, tmp_path / f"truth-{fixed}", threshold=fixed, window=2)
        expected = oracle(labels, ranks, threshold=fixed and order.index(fixed), window=2)[0]
        for form in (folder, tmp_path / "packed"):
            assert roadboard.score(truth, form).metrics == pytest.approx(expected, abs=1e-11)


@pytest.mark.parametrize("other", [np.float32(0), 1e-60], ids=["alone", "beside float64"])
def test_a_score_that_reads_as_the_threshold_is_not_above_it(score, other):
    labels = {("a", "1"): [[0, 1]], ("a", "2"): [[0, 1]], ("a", "3"): [[0, 1]]}
    maps = [np.array([[0.2, 0.3]], np.float32), np.array([[51, 52]], np.uint8), np.array([[other, 1]])]
    result = score(labels, dict(zip(labels, maps, strict=True)), threshold=0.2, window=1)
    assert result.metrics["vc_star"] == 1


def test_a_saturated_frame_is_above_a_threshold_just_under_one(score):
    labels = {("a", "1"): [[0, 1]], ("a", "2"): [[0, 1]]}
    maps = dict(zip(labels, np.array([[[0, 1]], [[1 - 1e-10, 1 - 1e-14]]]), strict=True))
    assert score(labels, maps, threshold=1 - 1e-12, window=1).metrics["vc_star"] == 1


def written(path, scores, **options):
    with roadboard.ObstacleWriter(path, **options) as writer:
        writer.add("a", "1", scores)
    return path.read_bytes()


@pytest.mark.parametrize("dtype", ["f8", ">f8", "i4", "u4", "i8", "u8", *["g"] * IS_X86])
def test_a_map_that_fits_float32_is_written_as_one(tmp_path, dtype):
    scores = np.random.default_rng(0).integers(2**24, size=(40, 50)).astype(np.float32) * 64
    assert written(tmp_path / "wide", scores.astype(dtype)) == written(tmp_path / "narrow", scores)


@pytest.mark.parametrize("name", ["a sigmoid near 1", "subnormal, around zero", "huge", "int32"])
def test_eight_bits_keep_their_steps_apart(score, tmp_path, name):
    labels, ranks = ranked_split(0)
    ranks = {key: each // 4 for key, each in ranks.items()}
    maps = {key: TRANSFORMS[name](each) for key, each in ranks.items()}
    roadboard.pack(write_folder(tmp_path / "maps", files_of(maps)), tmp_path / "packed", eight_bit=True)
    packed = (tmp_path / "packed").read_bytes()
    assert score(labels, packed).metrics == pytest.approx(oracle(labels, ranks)[0], abs=1e-11)


def test_eight_bits_are_float32_where_that_does_and_refused_where_float64_does_not(tmp_path):
    file = written(tmp_path / "out", np.array([[0.1, 0.7]]), eight_bit_range=(0, 1))
    assert ObstacleSubmission.FromString(file).score_maps.frames[0].plane_type == ObstacleFrame.UINT8
    folder = write_folder(tmp_path / "maps", {"a/1": npy(2**62 + np.array([[1, 2]]))})
    with pytest.raises(roadboard.RoadboardError, match="too close together"):
        roadboard.pack(folder, tmp_path / "out", eight_bit=True)


@pytest.mark.skipif(not IS_X86, reason="needs x86's long double")
def test_long_doubles_are_written_without_their_padding_and_other_machines_ones_refused(score, tmp_path):
    scores = np.array([[1, 2]], LONG) / 3
    clean = written(tmp_path / "clean", scores)
    scores.view(np.uint8).reshape(2, 16)[:, 10:] ^= 0xFF
    assert written(tmp_path / "dirty", scores) == clean
    # 1/3 and 2/3 as ARM's Linux saves them, under the same header.
    quads = b"".join(b"\x55" * 14 + exponent for exponent in (b"\xfd\x3f", b"\xfe\x3f"))
    with pytest.raises(roadboard.InvalidSubmission):
        score({("a", "1"): [[0, 1]]}, zip_bytes({"a/1": npy(scores)[:-32] + quads}))
