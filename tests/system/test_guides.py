"""The three guides for a site, one after the other, with their own commands."""

import re
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import imagecodecs
import numpy as np

from tests.support.guides import steps_of
from tests.support.panoptic import write
from tests.support.processes import final_report
from tests.support.services import free_port, start_redis
from tests.support.toy_roads import toy_frame
from tests.support.world import PASSWORD

TEST = "/api/v1/challenges/roads/splits/test"


def download_sos(folder):
    for number in range(140):
        label = np.zeros((64, 64), np.uint8)
        label[40:60, number // 7 : 40] = 254
        stem = f"sequence_{number // 7 + 1:03}/{number % 7 * 8:06}"
        write(folder / f"semantic_ood/{stem}_semantic_ood.png", imagecodecs.png_encode(label))
        write(folder / f"raw_data/{stem}_raw_data.jpg", imagecodecs.jpeg8_encode(toy_frame(0, 0)[0]))


def follow(guide, site, own_words):
    """What its commands print."""
    printed = ""
    for line in steps_of(guide, site.folder):
        for theirs, ours in (own_words | {"http://127.0.0.1:8000": site.client.base_url}).items():
            line = line.replace(theirs, str(ours))
        if setting := re.fullmatch(r"export (\w+)=(.*)", line):
            site.env[setting[1]] = setting[2]
        elif line == "roadboard serve":
            site.server = site.serve()
        elif line == "roadboard worker":
            site.start("worker", until="The worker is ready")
        else:
            options = {"cwd": site.folder, "env": site.env, "input": PASSWORD, "timeout": 120}
            done = subprocess.run(["bash", "-c", line], capture_output=True, text=True, **options)
            assert done.returncode == 0, (line, done.stderr)
            printed += done.stdout
    return printed


def test_an_organizer_a_team_and_an_operator(one_machine, postgres, tmp_path):
    site, port = one_machine, free_port()
    site.env["PATH"] = f"{Path(sys.executable).parent}:{site.env['PATH']}"
    download_sos(tmp_path / "street_obstacle_sequences")
    (tmp_path / "roadboard-site").mkdir(0o755)
    own_words = {
        "$HOME": tmp_path,
        "/mnt/roadboard": tmp_path / "mounted",
        "postgresql://roadboard:PASSWORD@db/roadboard": postgres.new_database(),
        "queue:6379": f"127.0.0.1:{port}",
    }
    code = re.findall(r"(?:\w{4}-){3}\w{4}", follow("organizer", site, own_words))[-1]
    assert [entry["method"] for entry in site.visitor.board(TEST)] == ["Random"]
    assert "The test split is open." in site.visitor.get("/challenges/roads").text
    assert [path for path in (tmp_path / "roadboard-site").iterdir() if path.stat().st_mode & 0o007] == []

    account = {"email": "team@example.org", "password": PASSWORD}
    site.visitor.do("POST", "/api/v1/accounts", code=code, **account)
    team = type(site.visitor)(
        site.client, token=site.visitor.do("POST", "/api/v1/tokens", **account)["token"]
    )
    team.do("POST", "/api/v1/challenges/roads/teams", name="Ours", accept_rules=True)
    printed, board = follow("team", site, own_words), site.visitor.board(TEST)
    assert re.search(r"Rank +(\d)", printed)[1] == str(next(e["rank"] for e in board if e["team"] == "Ours"))

    site.server.terminate()
    site.server.wait()
    with closing(start_redis(port)):
        assert "scoring,pictures,private\t" in follow("operator", site, own_words)
        assert site.visitor.board(TEST) == board
        # Fresh noise, since the same file again would make no new submission.
        subprocess.run([sys.executable, "predict.py"], cwd=site.folder, env=site.env, check=True)
        later = team.submit((tmp_path / "mine.binproto").read_bytes(), TEST, method="On the cluster")
        assert final_report(team, later)["state"] == "scored"
        assert team.do("GET", f"{TEST}/quota")["remaining"] == 1
