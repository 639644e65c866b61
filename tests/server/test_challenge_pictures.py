"""A challenge's cover, and the pictures in its texts."""

import io
import re
from html import unescape

import numpy as np
import pytest
from PIL import ExifTags, Image, ImageCms, ImageOps, PngImagePlugin
from typer.testing import CliRunner

from roadboard_cli.admin import app
from roadboard_server.challenges.picture_files import LARGEST_FILE, web_picture
from roadboard_server.errors import Invalid
from roadboard_server.operations.backups import back_up, restore
from roadboard_server.organizing import pictures
from roadboard_server.organizing.config_sync import apply_challenge
from roadboard_server.settings import Settings
from tests.support.covers import saved_picture
from tests.support.world import CHALLENGE, CHALLENGE_FILE, opened_world, write_challenge

PICTURES = f"{CHALLENGE}/pictures"
RED, BLUE = (saved_picture(Image.new("RGB", (8, 4), colour)) for colour in ("red", "blue"))
on_sqlite = pytest.mark.parametrize("database_url", ["sqlite"], indirect=True)


def opened(data):
    return Image.open(io.BytesIO(data))


def put(world, name, data):
    return world.organizer.request("PUT", f"{PICTURES}/{name}", content=data)


def names(world):
    return [each["name"] for each in world.organizer.do("GET", PICTURES)["pictures"]]


def shown(world, page):
    """The colour of each of the challenge's pictures that the page shows."""
    sources = re.findall(r'<img [^>]*src="(/api[^"]+)"', world.visitor.get(page).text)
    return [opened(world.visitor.get(unescape(source)).content).getpixel((0, 0)) for source in sources]


@pytest.mark.parametrize("kind", ["JPEG", "MPO", "PNG", "WEBP", "AVIF"])
def test_a_phones_photo_comes_upright_and_tells_nothing(kind):
    photo = Image.new("RGB", (120, 60), "blue")
    photo.paste("red", (0, 0, 60, 60))
    exif, texts = Image.Exif(), PngImagePlugin.PngInfo()
    exif[ExifTags.Base.Orientation], exif[ExifTags.Base.Model] = 6, "secret"
    exif[ExifTags.IFD.GPSInfo] = {ExifTags.GPS.GPSMapDatum: "secret"}
    texts.add_text("Author", "secret")
    profile = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    more = {"save_all": True, "append_images": [photo.rotate(180)]} if kind == "MPO" else {}
    file = saved_picture(
        photo, kind, exif=exif, xmp=b"secret", comment="secret", pnginfo=texts, icc_profile=profile, **more
    )
    made = web_picture(file + b"secret", longest_side=80)
    image = opened(made.data)
    assert (image.size, made.media_type) == ((40, 80), Image.MIME[image.format])
    assert np.argmax([image.getpixel((20, row))[:3] for row in (5, 75)], axis=1).tolist() == [0, 2]
    assert (b"secret" in file, b"secret" in made.data, dict(image.getexif())) == (True, False, {})
    assert image.info["icc_profile"] == profile


@pytest.mark.parametrize(
    ("image", "kind", "pixel"),
    [
        (Image.new("I;16", (4, 4), 0x8080), "PNG", (128, 128, 128)),
        (Image.new("LA", (4, 4), (9, 99)), "PNG", (9, 9, 9, 99)),
        (Image.new("1", (4, 4), 1), "PNG", (255, 255, 255)),
        (Image.new("RGB", (4, 4), "red"), "GIF", (255, 0, 0)),
        (Image.new("CMYK", (4, 4), (0, 255, 255, 0)), "JPEG", (255, 0, 0)),
    ],
)
def test_every_kind_of_pixel_keeps_its_colour(image, kind, pixel):
    assert opened(web_picture(saved_picture(image, kind)).data).getpixel((0, 0)) == pytest.approx(
        pixel, abs=2
    )


@pytest.mark.parametrize("orientation", range(1, 9))
def test_every_orientation_beside_a_tag_of_the_wrong_type(orientation):
    image, exif = Image.frombytes("RGB", (3, 2), bytes(range(18))), Image.Exif()
    exif[ExifTags.Base.Orientation], exif[ExifTags.Base.Make] = orientation, "Maker"
    # The maker's name under the number of the resolution.
    odd = exif.tobytes().replace(b"\x01\x0f\x00\x02", b"\x01\x1a\x00\x02")
    assert odd != exif.tobytes()
    upright = ImageOps.exif_transpose(opened(saved_picture(image, exif=exif)))
    assert np.array_equal(opened(web_picture(saved_picture(image, exif=odd)).data), upright)


def test_a_colour_profile_cannot_swell_a_picture():
    assert len(web_picture(saved_picture(opened(RED), "JPEG", icc_profile=bytes(10**6))).data) < 1000


def test_an_animation_keeps_moving():
    first, *others = (Image.new("RGB", (8, 8), colour) for colour in ("red", "green", "blue"))
    new = pictures.NewPicture.of(
        saved_picture(first, "GIF", save_all=True, append_images=others, duration=50)
    )
    assert (opened(new.whole.data).n_frames, opened(new.small.data).n_frames) == (3, 1)


def test_a_damaged_file_is_refused_in_words():
    rng = np.random.default_rng(0)
    image = Image.fromarray(rng.integers(0, 255, (16, 16, 3), np.uint8))
    for kind in ("JPEG", "PNG", "WEBP", "GIF", "AVIF"):
        file = saved_picture(image, kind)
        with pytest.raises(Invalid, match=r"damaged|not a"):
            web_picture(file[: len(file) // 2])


@on_sqlite
def test_what_is_refused(world, monkeypatch):
    for name, data, status, words in (
        ("a.png", b"", 422, "not a JPEG"),
        ("a.png", b'<?xml version="1.0"?><svg onload="x"/>', 422, "Export the picture as PNG"),
        ("a.jpg", b"\0\0\0\x18ftypheic\0\0\0\0mif1heic", 422, "HEIC"),
        ("a.gif", b"GIF89a\x28\x23\x28\x23" + saved_picture(opened(RED), "GIF")[10:], 422, "million pixels"),
        ("a.png", saved_picture(Image.new("1", (1, 30_001))), 422, "30,000 pixels long"),
        ("a.png", bytes(LARGEST_FILE + 1), 413, "20 MiB"),
        ("a.png", iter([bytes(LARGEST_FILE), b"x"]), 413, "20 MiB"),
        ("a%0Ab", RED, 422, "file name"),
        ("a" * 101, RED, 422, "file name"),
    ):
        answer = put(world, name, data)
        assert (answer.status_code, words in answer.text) == (status, True), answer.text
    monkeypatch.setattr(pictures, "MOST_PICTURES", 1)
    assert [put(world, name, RED).status_code for name in ("a", "b", "a", "cover")] == [200, 409, 200, 200]


def test_from_upload_to_removal(world):
    text = "![A plan](<figures/U\u0308ber uns.png>)"
    world.organizer.do("PATCH", CHALLENGE, description=text, rules=text)
    assert "is missing" in world.visitor.get("/challenges/pvps").text
    put(world, "Über uns.png", RED), put(world, "cover", BLUE)
    red, blue = (255, 0, 0), (0, 0, 255)
    assert [shown(world, page) for page in ("/", "/challenges/pvps", "/rules/pvps/2")] == [
        [blue],
        [blue, red, red],
        [red],
    ]
    put(world, "cover", RED)
    assert shown(world, "/") == [red]
    for name in names(world):
        world.organizer.do("DELETE", f"{PICTURES}/{name}")
    assert shown(world, "/") == shown(world, "/challenges/pvps") == []
    events = world.organizer.do("GET", f"{CHALLENGE}/audit")["events"][:5]
    assert [each["action"].split()[0] for each in events] == ["removed"] * 2 + ["replaced"] + ["added"] * 2


@on_sqlite
def test_a_drafts_pictures_are_as_hidden_as_it_is(world):
    world.organizer.do("POST", "/api/v1/challenges", slug="new", title="Not yet")
    path = world.organizer.request("PUT", "/api/v1/challenges/new/pictures/cover", content=RED).json()["path"]
    people = world.visitor, world.person("other", is_organizer=True), world.organizer
    assert [person.get(path).status_code for person in people] == [404, 404, 200]
    assert "Not yet" not in world.visitor.get("/").text
    assert re.search("Your drafts.*Not yet", world.page_for(world.organizer, "/"), re.DOTALL)


@on_sqlite
def test_a_challenge_file_names_pictures(world, tmp_path):
    (tmp_path / "more").mkdir()
    for name in ("a.png", "b.png", "more/a.png"):
        (tmp_path / name).write_bytes(RED)
    file = write_challenge(tmp_path)

    def apply(lines):
        file.write_text(f"{lines}\n{CHALLENGE_FILE}")
        apply_challenge(world.site, file)
        return names(world)

    put(world, "uploaded.png", BLUE)
    both = 'cover = "b.png"\npictures = ["more/a.png"]'
    assert apply(both) == ["a.png", "cover", "uploaded.png"]
    events = world.organizer.do("GET", f"{CHALLENGE}/audit")
    apply(both)
    assert world.organizer.do("GET", f"{CHALLENGE}/audit") == events
    for lines, words in (
        ('cover = "c.png"', "no file"),
        ('cover = "challenge.toml"', "challenge.toml: This file is not"),
        ('pictures = ["a.png", "more/a.png"]', "same name"),
    ):
        with pytest.raises(Invalid, match=words):
            apply(lines)
    assert apply('pictures = ["b.png"]') == ["b.png", "uploaded.png"]


@on_sqlite
def test_commands_and_a_backup(world, tmp_path):
    def admin(*arguments):
        env = {"ROADBOARD_DATA_DIR": str(world.site.settings.data_dir)}
        return CliRunner().invoke(app, list(map(str, arguments)), env=env, catch_exceptions=False).stdout

    (file := tmp_path / "my plan.png").write_bytes(RED)
    assert "(my%20plan.png)" in admin("add-picture", "pvps", file)
    admin("add-picture", "pvps", file, "--name", "cover")
    admin("remove-picture", "pvps", file.name)
    assert re.fullmatch(r"cover\t8x4\t/api\S+\n", admin("pictures", "pvps"))
    back_up(world.site, tmp_path / "backup")
    restore(tmp_path / "backup", settings := Settings(data_dir=tmp_path / "restored"))
    with opened_world(settings) as restored:
        assert shown(restored, "/") == [(255, 0, 0)]
