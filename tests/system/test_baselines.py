"""From training to the board, with the commands and the page."""

import hashlib
import json
import re
import signal
from pathlib import Path

import psutil
from playwright.sync_api import expect

import roadboard
from tests.support.browsing import sign_in
from tests.support.command import run
from tests.support.processes import descendants
from tests.support.tiny_models import save_tiny, train
from tests.support.toy_roads import prepare_roads, write_clips
from tests.support.toy_waymo import write_v1

CHALLENGE = (
    'slug = "toys"\ntitle = "Toys"\n[splits.roads]\ntruth = "roads"\n[splits.drive]\ntruth = "drive"\n'
)


def test_train_and_run_with_the_commands_and_the_page(one_machine, open_page, tmp_path):
    site, weights = one_machine, one_machine.data_dir / "weights/cc"
    roads, drive = prepare_roads(tmp_path / "roads"), write_v1(tmp_path / "v1")
    roadboard.import_labels("waymo", drive, tmp_path / "drive", images=drive)
    (tmp_path / "toys.toml").write_text(CHALLENGE)
    organizer = site.person("organizer@example.org", is_organizer=True)
    site.apply(tmp_path / "toys.toml")
    server = site.serve()

    clips, sam = write_clips(tmp_path / "clips"), save_tiny("sam2", tmp_path / "sam")
    command = [
        "models",
        "train",
        "cc-sam2",
        clips,
        "--out",
        weights,
        "--encoder",
        sam,
        "--classes=4",
        "--steps=150",
    ]
    training, _ = site.start(*command, until="Step 1 of 150", OMP_NUM_THREADS="1")
    training.send_signal(signal.SIGINT)
    assert training.wait(60) == 1
    assert "Give the same command to go on" in site.logs[training].read_text()
    train("cc-sam2", clips, weights, encoder=sam, steps=150)

    page = open_page(site.client.base_url)
    sign_in(page, organizer.email)
    page.goto("/manage/toys/baselines")
    page.get_by_label("Model", exact=False).first.select_option("cc-sam2")
    page.get_by_role("button", name="Run").click()
    expect(page.get_by_role("alert").filter(visible=True)).to_contain_text("roadboard models train cc-sam2")
    page.locator("[name=weights]").fill("cc")
    page.get_by_role("button", name="Run").click()
    page.get_by_role("button", name="Remove").wait_for(timeout=120_000)
    expect(page.locator(".state")).to_have_text("scored")
    page.get_by_role("link", name="CC-SAM2").click()
    expect(page.locator("main")).to_contain_text(
        hashlib.sha256((weights / "model.safetensors").read_bytes()).hexdigest()
    )

    vip = train(
        "vip-deeplab",
        drive,
        tmp_path / "vip",
        encoder=save_tiny("resnet", tmp_path / "resnet"),
        steps=1,
        width=96,
    )
    queued = run(
        "models", "run", "vip-deeplab", "toys/drive", "--queue", "--wait", "--weights", vip, env=site.env
    )
    assert re.search(r"ViP-DeepLab is scored: /submissions/\w+\n  wSTQ: \d", queued.stdout), queued.stderr
    assert [line.split("\t")[2:4] for line in site.admin("baselines", "toys").splitlines()] == [
        ["ViP-DeepLab", "scored"],
        ["CC-SAM2", "scored"],
    ]
    assert str(tmp_path) not in site.visitor.get("/api/v1/challenges/toys/splits/drive/leaderboard").text

    lasting = [psutil.Process(server.pid), *descendants(server, "roadboard_cli worker")]
    assert len(lasting) == 3
    assert not any("libtorch" in Path(f"/proc/{process.pid}/maps").read_text() for process in lasting)

    assert "give --queue" in run("models", "run", "random", "toys/roads", "--out", tmp_path / "no").stderr
    assert run("models", "run", "random", roads.path, "--out", tmp_path / "random").returncode == 0
    assert roadboard.score(roads, tmp_path / "random").info.method == "Random"
    assert len(json.loads(run("models", "list", "--json").stdout)) == 16
