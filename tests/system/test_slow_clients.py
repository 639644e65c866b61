"""Clients that stall or trickle, on real sockets."""

import http.client
import random
import re
import resource
import socket
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, suppress
from dataclasses import replace

import httpx
import psutil
import pytest

from tests.support.processes import Installation
from tests.support.services import wait_until
from tests.support.tus import PART, TUS, begin
from tests.support.world import TEST, TRUTHS, VALIDATION, entry, zipped_truth

PATIENCE = 2
HEALTH = b"GET /healthz HTTP/1.1\r\nHost: x\r\n\r\n"
HALF_A_HEADER = b"GET /healthz HTTP/1.1\r\nHost: x\r\nX-Padding: "
CHUNKED = b"POST /api/v1/tokens HTTP/1.1\r\nHost: x\r\nTransfer-Encoding: chunked\r\n\r\n"


def head(method, path, size=0, person=None, **headers):
    headers = {"Host": "x", "Content-Length": size, "Content-Type": "application/json"} | headers
    if person:
        headers["Authorization"] = f"Bearer {person.token}"
    lines = [f"{method} {path} HTTP/1.1", *(f"{name}: {value}" for name, value in headers.items())]
    return "\r\n".join([*lines, "", ""]).encode()


class Served:
    """A site with a team, and a truth that is larger than a socket's buffers."""

    def __init__(self, site, challenge_file):
        site.apply(challenge_file)
        self.site, self.process = site, psutil.Process(site.serve("--no-worker").pid)
        self.port = site.client.base_url.port
        self.team = site.person("a@example.org").start_team("Team")
        organizer, rng = site.person("organizer@example.org", is_organizer=True), random.Random(0)
        ids = {local: (local, True) for local in range(1, 200)}
        noise = [
            replace(
                image,
                context="large",
                pixels=[rng.choices(range(2001, 2200), k=1000) for _ in range(150)],
                ids=ids,
            )
            for image in TRUTHS["validation"]
        ]
        url = VALIDATION.replace("validation", "large")
        assert organizer.request("PUT", f"{url}/truth", content=zipped_truth(noise)).is_success
        self.truth, self.download = (
            organizer.get(f"{url}/truth").content,
            head("GET", f"{url}/truth", 0, organizer),
        )

    def connect(self, first=b"", source="127.0.0.1"):
        client = socket.socket()
        client.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 16384)
        client.settimeout(60)
        client.bind((source, 0))
        client.connect(("127.0.0.1", self.port))
        client.sendall(first)
        return client

    def log(self):
        return "".join(log.read_text() for log in self.site.logs.values())

    def upload_head(self, size, **headers):
        return head("POST", f"{VALIDATION}/submissions", size, self.team, **headers)

    def stalls(self):
        """What a client sends before it stops."""
        return {
            "nothing": b"",
            "half a header": HALF_A_HEADER,
            "half a JSON body": head("POST", "/api/v1/tokens", 5000) + b'{"email": "',
            "half a form": head(
                "POST", "/sign-in", 5000, **{"Content-Type": "application/x-www-form-urlencoded"}
            ),
            "half a chunked body": CHUNKED + b"fff\r\n",
            "half a refused body": head("POST", f"{TEST}/submissions", 10**9) + b"start",
            "half a body that no one reads": head("GET", "/healthz", 5000),
            "half an upload": self.upload_head(10**6) + b"start",
            "a request for a download": self.download,
        }


def answer(client):
    response = http.client.HTTPResponse(client)
    response.begin()
    return response


def status(client):
    with answer(client) as response:
        response.read()
        return response.status


def send_slowly(client, data, step):
    for start in range(0, len(data), step):
        client.sendall(data[start : start + step])
        time.sleep(0.1)


@pytest.fixture(scope="module")
def impatient(tmp_path_factory, challenge_file):
    settings = {"request_stall_seconds": PATIENCE, "upload_stall_seconds": PATIENCE}
    with closing(Installation(tmp_path_factory.mktemp("impatient"), **settings)) as site:
        yield (served := Served(site, challenge_file))
        assert "Traceback" not in served.log()


def test_whatever_stalls_or_trickles_is_dropped(impatient):
    stalls = impatient.stalls()
    stalls["a download with half a body"] = impatient.download.replace(b"Length: 0", b"Length: 900")
    with ExitStack() as stack:
        clients = {}
        for drip in (b"", b"A"):
            clients |= {
                (name, drip): stack.enter_context(impatient.connect(first)) for name, first in stalls.items()
            }
            clients["half a second header", drip] = kept = stack.enter_context(impatient.connect(HEALTH))
            assert status(kept) == 200  # So the server has accepted those before it, too.
            kept.sendall(HALF_A_HEADER)
        endless = stack.enter_context(impatient.connect(stalls["half a refused body"]))
        clients["a refused body without end", bytes(5000)] = endless
        addresses = {case: client.getsockname() for case, client in clients.items()}

        def still_open():
            for (_, drip), client in clients.items():
                with suppress(ConnectionError):
                    client.sendall(drip)
            time.sleep(0.2)
            held = {each.raddr for each in impatient.process.net_connections()}
            return [case for case, address in addresses.items() if address in held]

        give_up_at = time.monotonic() + 30
        while (cases := still_open()) and time.monotonic() < give_up_at:
            pass
        assert cases == []
        told = {what: status(clients[f"half {what}", b""]) for what in ("a JSON body", "a form", "an upload")}
        assert (set(told.values()), status(clients["half a refused body", b""])) == ({408}, 401)
    assert impatient.team.get(f"{VALIDATION}/submissions").json()["submissions"] == []


def test_a_resumable_upload_keeps_what_came_before_its_stall(impatient):
    url = begin(impatient.team, 100)
    with impatient.connect(
        head("PATCH", url, 100, impatient.team, **PART, **{"Upload-Offset": 0}) + b"start"
    ) as client:
        assert status(client) == 408
    assert impatient.team.request("HEAD", url, TUS).headers["Upload-Offset"] == "5"


def test_slow_and_steady_clients_outlast_the_patience(impatient):
    steps = 20 * PATIENCE

    def upload():
        data = entry(extra=[(99, bytes(200 * steps))])
        with impatient.connect(head("POST", f"{TEST}/submissions", len(data), impatient.team)) as client:
            send_slowly(client, data, 200)
            return status(client) == 202

    def download():
        with impatient.connect(impatient.download) as client, answer(client) as response:
            data = b""
            while block := response.read(len(impatient.truth) // steps):
                data += block
                time.sleep(0.1)
            return data == impatient.truth

    def idle(first):
        with impatient.connect(first) as client:
            status(client)
            time.sleep(steps / 10)
            client.sendall(HEALTH)
            return status(client) == 200

    cases = {
        "upload": upload,
        "download": download,
        "idle": lambda: idle(HEALTH),
        "idle after a refusal": lambda: idle(head("POST", f"{TEST}/submissions", 10**6) + bytes(10**6)),
    }
    with ThreadPoolExecutor(len(cases)) as pool:
        outcomes = {name: pool.submit(case) for name, case in cases.items()}
    assert [name for name, outcome in outcomes.items() if not outcome.result()] == []


def test_a_refusal_reaches_a_client_that_first_sends_all_and_then_closes(impatient):
    size = 20 << 20
    with impatient.connect(
        head("POST", f"{TEST}/submissions", size, Connection="close") + bytes(size)
    ) as client:
        assert status(client) == 401


@pytest.fixture
def many_files():
    limits = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (max(limits[0], 4096), limits[1]))
    yield
    resource.setrlimit(resource.RLIMIT_NOFILE, limits)


def is_answering(served):
    with httpx.Client(base_url=served.site.client.base_url, timeout=30, trust_env=False) as newcomer:
        return all(
            newcomer.get(url).is_success for url in ("/healthz", "/challenges/pvps/test", "/static/site.css")
        )


@pytest.mark.usefixtures("many_files")
def test_a_flood_displaces_only_itself(tmp_path, challenge_file):
    """Nothing times out here, so the room is made."""
    settings = {"request_stall_seconds": 600, "upload_stall_seconds": 600, "uploads_per_hour": 1000}
    with closing(Installation(tmp_path, **settings)) as site:
        site.limit_open_files(256, 256)
        served, data = Served(site, challenge_file), entry("validation")
        floods = served.stalls() | {"one request": HEALTH}
        del floods["half a form"], floods["half a chunked body"], floods["half a body that no one reads"]
        for name, first in floods.items():
            with ExitStack() as stack:
                upload, download, idle = (
                    stack.enter_context(served.connect(honest, "127.0.0.2"))
                    for honest in (served.upload_head(len(data)) + data[:9], served.download, HEALTH)
                )
                assert status(idle) == 200
                for _ in range(1100 if name == "nothing" else 150):
                    stack.enter_context(served.connect(first))
                assert is_answering(served), name
                upload.sendall(data[9:])
                idle.sendall(HEALTH)
                assert (status(upload), status(idle)) == (202, 200), name
                assert answer(download).read() == served.truth, name
        assert not re.search("Traceback|Too many open files", served.log())


@pytest.mark.usefixtures("many_files")
def test_the_usual_limit_on_open_files_is_raised(one_machine):
    one_machine.limit_open_files(1024, 4096)
    process = psutil.Process(one_machine.serve("--no-worker").pid)
    with ExitStack() as stack:
        for _ in range(1100):
            stack.enter_context(socket.create_connection(("127.0.0.1", one_machine.client.base_url.port)))
        wait_until(lambda: process.num_fds() > 1100)
        assert one_machine.client.get("/healthz", headers={"Connection": "close"}).status_code == 200
