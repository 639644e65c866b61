"""Real processes, through HTTP, the broker and a worker."""

import json
import socket
import threading
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

from tests.support.command import run
from tests.support.panoptic import random_split, shard, tar_bytes, tfrecord, write
from tests.support.processes import final_report
from tests.support.requirements import SHARED, needs_real_data
from tests.support.services import wait_until
from tests.support.world import TEST, fresh_entry


def open_challenge(installation, labels, email):
    assert run("import", "waymo", labels, "--out", installation.folder / "test").returncode == 0
    text = b'slug = "pvps"\ntitle = "Panoptic"\n[splits.test]\ntruth = "test"'
    installation.admin("apply", write(installation.folder / "challenge.toml", text))
    installation.serve()
    if "ROADBOARD_BROKER_URL" in installation.env:
        installation.worker()
        installation.worker()
    return installation.person(email).start_team("Team")


@needs_real_data
def test_the_real_labels_reach_the_leaderboard(installation):
    team = open_challenge(installation, next(SHARED.glob("data/waymo/*.parquet")), "team@example.org")
    submission = team.submit((SHARED / "cases/waymo/real-video.binproto").read_bytes())
    assert final_report(team, submission)["state"] == "scored"
    assert ">77.55<" in installation.visitor.get("/challenges/pvps/test").text


def test_the_server_gives_exactly_the_commands_numbers(installation):
    truths, predictions = random_split(5)
    team = open_challenge(
        installation, write(installation.folder / "labels", tfrecord(truths)), "a@example.org"
    )
    file = write(
        installation.folder / "file", tar_bytes({"a": shard(predictions[:7]), "b": shard(predictions[7:])})
    )
    good, bad = team.submit(file.read_bytes()), team.submit(file.read_bytes()[:-40])
    local = json.loads(run("score", installation.folder / "test", file, "--json").stdout)
    assert final_report(team, good)["metrics"] == team.board()[0]["metrics"] == local["metrics"]
    assert "Incomplete" in final_report(team, bad)["error"]
    assert team.slots() == 2


def test_twenty_simultaneous_uploads_get_exactly_three_slots(installation, challenge_file):
    installation.apply(challenge_file)
    installation.serve("--no-worker")
    founder = installation.person("a@example.org").start_team("Team")
    members = [founder, installation.person("b@example.org").join(founder)]
    staging = wait_until(lambda: next(installation.folder.rglob("staging"), None))
    last_bytes = threading.Event()

    def body():
        data = fresh_entry()
        yield data[:10]
        last_bytes.wait(60)
        yield data[10:]

    with ThreadPoolExecutor(20) as pool:
        uploads = [pool.submit(members[number % 2].upload, body()) for number in range(20)]
        # All twenty are past the early check, so only the final one can tell them apart.
        wait_until(lambda: len(list(staging.iterdir())) == 20)
        last_bytes.set()
    assert Counter(upload.result().status_code for upload in uploads) == {202: 3, 429: 17}
    assert (len(list(staging.iterdir())), len(list(staging.with_name("submissions").iterdir()))) == (0, 3)


def start_upload(installation, person, size):
    connection = socket.create_connection(("127.0.0.1", installation.client.base_url.port), timeout=30)
    head = f"POST {TEST}/submissions HTTP/1.1\r\nHost: x\r\nAuthorization: Bearer {person.token}\r\n"
    connection.sendall(f"{head}Content-Length: {size}\r\n\r\n".encode())
    return connection


def test_unfinished_uploads(one_machine, challenge_file):
    one_machine.env["ROADBOARD_UPLOAD_STALL_SECONDS"] = "1"
    one_machine.apply(challenge_file)
    one_machine.serve("--no-worker")
    team = one_machine.person("a@example.org").start_team("Team")
    staging = one_machine.data_dir / "blobs/staging"

    with start_upload(one_machine, team, 100) as cut_off:
        cut_off.sendall(b"start")
        wait_until(lambda: any(staging.iterdir()))
    with start_upload(one_machine, team, 100) as stalled:
        assert b" 408 " in stalled.recv(4096)
    with start_upload(one_machine, team, 10**12) as too_large:
        assert b" 413 " in too_large.recv(4096)
    assert (list(staging.iterdir()), team.slots()) == ([], 3)

    for _ in range(3):
        team.submit()
    with start_upload(one_machine, team, 10**9) as over_quota:
        assert b" 429 " in over_quota.recv(4096)
    assert team.upload(bytes(20 << 20)).status_code == 429
