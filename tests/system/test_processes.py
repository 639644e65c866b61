"""A server of several processes, and a worker's fork server."""

import hashlib
import socket
import time

import psutil

from tests.support.processes import descendants, final_report, has_ended
from tests.support.services import wait_until
from tests.support.tus import PART, begin
from tests.support.world import TEST, entry
from tests.system.test_slow_clients import head, status


def test_several_processes_serve_one_site(one_machine, challenge_file):
    site = one_machine
    site.apply(challenge_file)
    server = site.serve("--no-worker", "--processes", "2")
    first, url = psutil.Process(server.pid), site.client.base_url
    team = site.person("a@example.org").start_team("Team")

    def other():
        return wait_until(lambda: [each for each in descendants(server, "serve") if not has_ended(each)])[0]

    def connection_to(process):
        def connect():
            client = socket.create_connection((url.host, url.port), timeout=60)
            client.sendall(head("GET", "/healthz"))
            assert status(client) == 200
            if client.getsockname() in {each.raddr for each in process.net_connections()}:
                return client
            return client.close()

        # An idle process takes a connection only if it happens to be woken first.
        resting = first if process != first else other()
        with site.world() as world, world.site.db.write():  # Not while it holds SQLite's lock.
            resting.suspend()
        try:
            return wait_until(connect)
        finally:
            resting.resume()

    wait_until(lambda: site.logs[server].read_text().count("startup complete") == 2)
    dead = other()
    dead.kill()
    wait_until(lambda: site.logs[server].read_text().count("startup complete") == 3)
    second, data = other(), entry(extra=[(99, bytes(3000))])
    upload, cuts = begin(team, len(data)), [0, 1000, 2000, len(data)]
    for process, start, end in zip((first, second, first), cuts, cuts[1:], strict=False):
        with connection_to(process) as client:
            client.sendall(head("PATCH", upload, end - start, team, **PART, **{"Upload-Offset": start}))
            client.sendall(data[start:end])
            assert status(client) == 204
    assert team.report(upload.rpartition("/")[2])["file"]["sha256"] == hashlib.sha256(data).hexdigest()

    with connection_to(second) as client:
        client.sendall(head("POST", f"{TEST}/submissions", len(entry()), team) + entry()[:9])
        wait_until(lambda: any((site.data_dir / "blobs/staging").iterdir()))
        server.terminate()
        wait_until(lambda: site.logs[server].read_text().count("Shutting down") == 2)
        client.sendall(entry()[9:])
        assert status(client) == 202
    assert (server.wait(30), has_ended(second)) == (0, True)
    assert "Traceback" not in site.logs[server].read_text()


def test_jobs_are_copies_of_a_process_that_is_replaced_if_it_dies(one_machine, challenge_file):
    one_machine.apply(challenge_file)
    one_machine.slow_down_jobs()
    one_machine.serve("--no-worker")
    worker, team = one_machine.worker(), one_machine.person("a@example.org").start_team("Team")
    submission = team.submit()
    [child] = wait_until(lambda: descendants(worker, "score_child"), 120)
    fork_server = child.parent()
    assert fork_server.ppid() == worker.pid
    assert child.nice() == min(19, psutil.Process().nice() + 5)
    assert not any(name.startswith("ROADBOARD_") for name in child.environ())
    wait_until(lambda: child.rlimit(psutil.RLIMIT_DATA) == (4 << 30, 4 << 30))
    assert final_report(team, submission)["state"] == "scored"

    fork_server.kill()
    assert final_report(team, team.submit(entry(extra=[(99, b"x")])))["state"] == "scored"
    assert descendants(worker, "preloaded")


def test_a_worker_that_is_compiling_takes_no_job_and_stops_at_once(one_machine, challenge_file, tmp_path):
    one_machine.apply(challenge_file)
    one_machine.serve("--no-worker")
    team = one_machine.person("a@example.org").start_team("Team")
    submission = team.submit()
    worker = one_machine.worker(NUMBA_CACHE_DIR=str(tmp_path / "empty"))
    [fork_server] = descendants(worker, "preloaded")
    fork_server.suspend()
    time.sleep(1)  # For the broker's message to reach it.
    assert team.report(submission)["state"] == "queued"
    worker.terminate()
    assert (worker.wait(30), has_ended(fork_server)) == (0, True)
