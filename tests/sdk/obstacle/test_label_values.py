"""Labels with other values, and in the encodings that people save them in."""

import itertools
import json

import numpy as np
import pytest
from PIL import Image
from typer.testing import CliRunner

import roadboard
from roadboard import InvalidLabels
from roadboard_cli.main import app
from tests.support.benchmark_layouts import saved
from tests.support.command import run
from tests.support.obstacle import write_folder
from tests.support.pngs import chunk, encode_png
from tests.support.requirements import SHARED, needs_real_data

FULL = np.array([[0, 0, 1, 255], [0, 1, 1, 255]], np.uint8)
NO_OBSTACLE, NO_VOID = np.where(FULL == 1, 0, FULL), np.where(FULL == 255, 0, FULL)
LABELS = (FULL, NO_OBSTACLE, NO_VOID)


@pytest.fixture
def hash_of(tmp_path):
    numbers = itertools.count()

    def run_import(images, format="masks", others=(), **settings):
        files = {
            f"a/{number}.png": image if isinstance(image, bytes) else saved(image)
            for number, image in enumerate(images)
        } | dict(others)
        source = write_folder(tmp_path / str(next(numbers)), files)
        return roadboard.import_labels(format, source, tmp_path / "out", settings=settings, stills=False).hash

    return run_import


def recoded(label, road, obstacle, void):
    return np.select([label == 0, label == 1], [road, obstacle], void).astype(np.uint16)


def with_palette(indices, colours):
    image = Image.fromarray(indices.astype(np.uint8))
    image.putpalette(np.array(colours, np.uint8).tobytes())
    return image


def optimized(label, order=1):
    """As a tool that shrinks PNGs saves it: with a palette of only the greys that it has."""
    greys = np.unique(label)[::order]
    return with_palette((label[..., None] == greys).argmax(axis=2), np.repeat(greys, 3))


ENCODINGS = {
    **{mode: lambda label, mode=mode: Image.fromarray(label).convert(mode) for mode in ("RGB", "RGBA", "LA")},
    "16-bit": lambda label: label.astype(np.uint16),
    "16-bit, stretched": lambda label: label.astype(np.uint16) * 257,
    "coloured palette": lambda label: with_palette(label, np.arange(768) % 251),
    "palette that is too short": lambda label: encode_png(label, colour=3, extra=chunk(b"PLTE", bytes(3))),
    "black palette": lambda label: with_palette(label, np.zeros(768)),
    "palette that shows obstacles white": lambda label: with_palette(label, [0] * 3 + [255] * 3 + [99] * 762),
    "palette of greys": optimized,
    "palette of greys, brightest first": lambda label: optimized(label, -1),
    "1-bit if it has no void": lambda label: label if 255 in label else label > 0,
    "smallest": lambda label: optimized(label) if 1 in label else label > 0,
}


@pytest.mark.parametrize("encoding", ENCODINGS)
def test_every_encoding_gives_the_same_truth(hash_of, encoding):
    assert hash_of(map(ENCODINGS[encoding], LABELS)) == hash_of(LABELS)


def test_black_and_white_masks(hash_of):
    expected, white = hash_of([NO_VOID]), NO_VOID * 255
    for image in (NO_VOID > 0, optimized(white)):
        assert hash_of([image]) == hash_of([image], values="obstacle=255") == expected
    assert hash_of([white], values="obstacle=255") == expected
    with pytest.raises(InvalidLabels, match=r"no obstacle.*\n.*0 \(road\), 255 \(void\).*\n.*obstacle=255"):
        hash_of([white])


def test_a_palette_that_puts_white_first_does_not_invert_a_mask(hash_of):
    white = np.eye(20, dtype=np.uint8) * 255
    with pytest.raises(InvalidLabels, match="palette's indices"):
        hash_of([optimized(white, -1)])


def test_colour_is_refused_unless_it_is_a_preview_beside_a_label(hash_of):
    colour = Image.new("RGB", (4, 2), "orange")
    assert hash_of([FULL], others={"a/0_color.png": saved(colour)}) == hash_of([FULL])
    with pytest.raises(InvalidLabels, match=r"Labels in colour.*a/1\.png"):
        hash_of([FULL, colour], skip_damaged=True)


def test_transparency_is_not_guessed_at(hash_of):
    with pytest.raises(InvalidLabels, match="transparent parts"):
        hash_of([np.dstack([NO_VOID, 255 - NO_OBSTACLE])])


@pytest.mark.parametrize(
    ("values", "stored"),
    [
        ("obstacle=2", (0, 2, 255)),
        ("road=1,obstacle=0", (1, 0, 255)),
        (" Road = 7, obstacle = 2 ; void=0 ", (7, 2, 0)),
        ("obstacle=255,void=1", (0, 255, 1)),
        ("obstacle=2-9,12,void=65535", (0, 12, 65535)),
        ("obstacle=2,obstacle=3", (0, 2, 255)),
        ({"obstacle": np.uint8(2), "void": range(3, 9)}, (0, 2, 8)),
    ],
)
def test_other_values_give_the_same_truth(hash_of, values, stored):
    assert hash_of([recoded(label, *stored) for label in LABELS], values=values) == hash_of(LABELS)


@pytest.mark.parametrize(
    ("values", "complaint"),
    [
        ("road=2,obstacle=2", "2 both road and obstacle"),
        ("obstacle=1-9,void=5", "5 both obstacle and void"),
        ("road=1", "no value for obstacle, which is otherwise 1"),
        ("void=0", "no value for road, which is otherwise 0"),
        ("obstacle=", "no value for obstacle"),
        ("anomaly=2", 'not "anomaly"'),
        ("obstacle=65536", "from 0 to 65,535"),
        ({"obstacle": 1.5}, "whole numbers"),
        (2, "must be text"),
        *((text, "Write road=0") for text in ("", "2", "road=0,", "obstacle:2", "obstacle=-1", "road=x")),
        ("obstacle=2", r"0 \(road\), 1 \(no meaning\), 255 \(void\)"),
        ("void=", r"0 \(road\), 1 \(obstacle\), 255 \(no meaning\)"),
    ],
)
def test_slips_in_the_values(hash_of, values, complaint):
    with pytest.raises(InvalidLabels, match=complaint):
        hash_of(LABELS, values=values)


def test_a_refusal_lists_the_values_of_all_files(hash_of):
    with pytest.raises(
        InvalidLabels, match=r"0 \(road\), 2 to 4 \(no meaning\), 9 \(no meaning\), 255 \(void"
    ):
        hash_of([recoded(FULL, 0, 2, 255), recoded(FULL, 3, 4, 9)])
    with pytest.raises(InvalidLabels, match='"sos" has fixed values'):
        hash_of(LABELS, "sos", values="obstacle=2")


def test_a_refusal_suggests_the_likely_option(hash_of):
    for stored, option in (((0, 2, 255), "obstacle=2"), ((0, 1, 254), "void=254")):
        with pytest.raises(InvalidLabels, match=f"--values {option}"):
            hash_of([recoded(FULL, *stored)])


@pytest.mark.parametrize(
    ("options", "complaint"),
    [
        ("--values road=1,obstacle=0 --values=void=255", "only once"),
        ("--values road=0 obstacle=2", "a comma and no space"),
        ("--values road=0, obstacle=2", "without spaces"),
    ],
)
def test_values_in_several_arguments_are_refused(options, complaint, tmp_path):
    done = CliRunner().invoke(app, ["import", "masks", str(tmp_path), "--out", "out", *options.split()])
    assert isinstance(done.exception, roadboard.RoadboardError)
    assert complaint in str(done.exception)


@needs_real_data
@pytest.mark.parametrize("name", ["smiyc-label-suffix", "smiyc-colour-previews", "zero-two-labels"])
def test_the_known_cases(name, tmp_path):
    folder = SHARED / "cases/as-saved"
    (case,) = (each for each in json.loads((folder / "cases.json").read_text()) if each["name"] == name)
    done = run("import", case["format"], folder / case["truth"], *case["import_options"], "--out", tmp_path)
    assert done.returncode == 0, done.stderr
    metrics = roadboard.score(tmp_path, folder / case["submission"]).metrics
    assert {name: metrics[name] for name in case["metrics"]} == pytest.approx(case["metrics"], abs=1e-6)
