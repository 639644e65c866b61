"""A team's own machine against a real server: tuspy, the commands and the Python client."""

import hashlib
import json
import random
import socket
import stat

import pytest
from tusclient.client import TusClient

import roadboard
from roadboard.client import credentials, tus
from tests.support.command import run
from tests.support.panoptic import shard, write
from tests.support.services import wait_until
from tests.support.tus import begin, head
from tests.support.world import PASSWORD, TEST, TRUTHS, VALIDATION, entry, relabelled, zipped_truth

LARGE = entry(extra=[(99, random.Random(0).randbytes(6 << 20))])


@pytest.fixture
def team(one_machine, challenge_file):
    one_machine.apply(challenge_file)
    return one_machine.person("a@example.org")


def test_tuspy_resumes_after_the_server_is_killed(one_machine, team, tmp_path):
    server = one_machine.serve("--no-worker")
    team.start_team("Team")
    client = TusClient(
        f"{one_machine.client.base_url.join(TEST)}/uploads", {"Authorization": f"Bearer {team.token}"}
    )
    file = str(write(tmp_path / "file", LARGE))
    first = client.uploader(file, chunk_size=1 << 20, metadata={"method": "Über", "filename": "file"})
    first.upload(stop_at=3 << 20)
    server.kill()
    server.wait()
    one_machine.serve("--no-worker")
    second = client.uploader(file, url=first.url, chunk_size=1 << 20)
    assert second.offset == 3 << 20
    second.upload()
    client.uploader(file, url=first.url).upload_chunk()
    [submission] = team.do("GET", f"{TEST}/submissions")["submissions"]
    assert (submission["method"], team.slots()) == ("Über", 2)
    assert team.report(submission["id"])["file"]["sha256"] == hashlib.sha256(LARGE).hexdigest()

    team.do("POST", f"/api/v1/submissions/{submission['id']}/cancel")
    url = begin(team, len(LARGE))
    with socket.create_connection(("127.0.0.1", one_machine.client.base_url.port), timeout=60) as dead:
        lines = [
            f"PATCH {url} HTTP/1.1",
            "Host: x",
            f"Authorization: Bearer {team.token}",
            "Tus-Resumable: 1.0.0",
        ]
        lines += [
            "Content-Type: application/offset+octet-stream",
            "Upload-Offset: 0",
            f"Content-Length: {len(LARGE)}",
        ]
        dead.sendall("\r\n".join([*lines, "", ""]).encode() + LARGE[: 1 << 20])
        wait_until(lambda: head(team, url).headers["Upload-Offset"] != "0")
        client.uploader(file, url=str(one_machine.client.base_url.join(url))).upload()
        dead.sendall(bytes(1 << 20))
        assert b" 410 " in dead.recv(4096)
    stored = one_machine.data_dir / "blobs/submissions" / url.rpartition("/")[2]
    assert stored.read_bytes() == LARGE


def test_the_commands(one_machine, team, tmp_path):
    one_machine.serve()
    team.start_team("Team")
    site, good = str(one_machine.client.base_url), write(tmp_path / "good", entry(mistakes=2))

    assert "all 5 images" in run("check", f"{site}/challenges/pvps/test", good).stdout
    assert "password is wrong" in run("login", site, "--email", team.email, typed="guess\n").stderr
    assert team.email in run("login", site, "--email", team.email, typed=f"{PASSWORD}\r\n").stdout
    assert stat.S_IMODE(credentials.credentials_path().stat().st_mode) == 0o600
    for data, words in (
        (shard(TRUTHS["test"] + TRUTHS["validation"]), 'the split "validation"'),
        (entry(account="else@example.org"), "not the address of a member"),
    ):
        refused = run("submit", "pvps/test", write(tmp_path / "bad", data))
        assert (refused.returncode, words in refused.stderr) == (1, True)
    assert team.do("GET", f"{TEST}/submissions") == {"submissions": []}

    first = team.submit(method="Method")
    done = run("submit", "pvps/test", good, "--wait", "--no-video")
    assert done.returncode == 0, done.stderr
    lines = [" ".join(line.split()) for line in done.stdout.splitlines()]
    assert {"Submissions left: 2, including this one", "wSTQ 32.27"} <= set(lines)
    assert any(line.startswith("Replaces: Method") and first in line for line in lines)
    assert team.board()[0]["about"]["uses_video"] is False

    sent = team.board()[0]["submission_id"]
    assert run("download", sent, "--out", tmp_path).returncode == 0
    saved = hashlib.sha256((tmp_path / f"{sent}.binproto").read_bytes()).hexdigest()
    assert saved == team.report(sent)["file"]["sha256"]
    assert run("download-sample", "pvps/test", "--out", tmp_path).returncode == 0
    assert (
        "Method: Sample submission" in run("submit", "pvps/test", tmp_path / "pvps-test-sample.tar.gz").stdout
    )

    one_machine.person("host@example.org", is_organizer=True).do("PATCH", VALIDATION, share_truth=True)
    assert run("download-truth", "pvps/validation", "--out", tmp_path / "truth").returncode == 0
    assert (
        roadboard.score(tmp_path / "truth", write(tmp_path / "v", entry("validation"))).metrics["wstq"] == 1
    )


def test_the_python_client_goes_on_after_a_cut_and_a_restart(one_machine, team, tmp_path, monkeypatch):
    server = one_machine.serve("--no-worker")
    team.start_team("Team")
    monkeypatch.setattr(tus, "_REQUEST_BYTES", 1 << 20)
    folder, troubles, fractions = write(tmp_path / "folder" / "shard", LARGE).parent, [], []

    def restart(message):
        troubles.append(message)
        one_machine.serve("--no-worker")

    def cut_at_half(fraction):
        if fraction > 0.5:
            raise KeyboardInterrupt

    def kill_later(fraction):
        fractions.append(fraction)
        if fraction > 0.7 and server.poll() is None:
            server.kill()
            server.wait()

    with roadboard.Client(str(one_machine.client.base_url), team.token, on_trouble=restart) as client:
        with client.plan("pvps/test", folder) as plan, pytest.raises(KeyboardInterrupt):
            client.upload(plan, progress=cut_at_half)
        with client.plan("pvps/test", folder, visibility="private") as plan:
            report = client.report(client.upload(plan, progress=kill_later))
        assert (fractions[0] > 0.5, len(troubles), client.quota("pvps/test")["remaining"]) == (True, 1, 2)
    assert (report["visibility"], report["file"]["sha256"]) == ("private", plan.sha256)


def test_a_token_goes_only_to_its_own_site(monkeypatch):
    credentials.remember("https://a.example", "rb_a")
    monkeypatch.setenv("ROADBOARD_TOKEN", "rb_variable")
    assert credentials.find_login(None) == ("https://a.example", "rb_variable")
    assert credentials.find_login("b.example/challenges") == ("https://b.example", None)


def test_the_admin_commands(one_machine, challenge_file, tmp_path):
    admin = one_machine.admin
    admin("apply", challenge_file)
    assert "organizer of pvps" in admin("add-user", "host@example.org", "--organizer")
    one_machine.serve()
    team = one_machine.person("a@example.org").start_team("The Owls")
    team.token = admin("token", team.email).removesuffix("\n")
    submission = team.submit()
    admin("grant-slot", "pvps/test", "the owls")
    assert json.loads(admin("teams", "pvps", "--json"))[0]["splits"]["test"]["quota"]["remaining"] == 3
    wait_until(team.board)
    corrected = write(tmp_path / "truth.zip", zipped_truth(relabelled(1)))
    assert "shows scores for" in admin("rescore", "pvps/test", corrected, "--wait")
    assert team.report(submission)["metrics"]["wstq"] < 1
    admin("disqualify", "pvps", "--entry", submission, "--reason", "Because")
    assert team.board() == []
    assert "the host's command line\tdisqualified a submission" in admin("audit", "pvps")
