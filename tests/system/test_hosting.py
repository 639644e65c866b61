"""The manual's recipes for a TLS proxy and for a cluster's backup, with their own text."""

import json
import os
import re
import shutil
import socket
import ssl
import subprocess
from contextlib import closing

import httpx

import roadboard
from tests.support.panoptic import write
from tests.support.processes import Installation, final_report, kill_family
from tests.support.requirements import ROOT
from tests.support.services import free_port, start_nginx, start_redis
from tests.support.world import PASSWORD, TEST, entry
from tests.system.test_compose import SECRETS, read_compose


def from_docs(page, pattern):
    return re.search(pattern, (ROOT / "docs" / page).read_text())[1]


def test_behind_nginx(one_machine, challenge_file, tmp_path, monkeypatch):
    site, port = one_machine, free_port()
    site.apply(challenge_file)
    server, team = site.serve(), site.person("a@example.org").start_team("Team")
    location = from_docs("hosting.md", r"(?s)```nginx(.*?)```").replace(
        "8000", str(site.client.base_url.port)
    )
    nginx, certificate = start_nginx(tmp_path, port, location)
    monkeypatch.setenv("SSL_CERT_FILE", str(certificate))
    url, tls = f"https://127.0.0.1:{port}", ssl.create_default_context(cafile=certificate)
    elsewhere = httpx.HTTPTransport(verify=tls, local_address="127.0.0.2")
    with closing(nginx), httpx.Client(base_url=url, transport=elsewhere) as browser:
        account, forged = {"email": team.email, "password": PASSWORD}, {"X-Forwarded-For": "192.0.2.1"}
        signed_in = browser.post("/sign-in", data=account, headers={"Origin": url} | forged)
        assert "; Secure" in signed_in.headers["Set-Cookie"]
        assert re.search(r'127\.0\.0\.2:\d+ - "POST /sign-in', site.logs[server].read_text())
        guess = account | {"password": "a stranger's guess"}
        with httpx.Client(base_url=url, verify=tls) as stranger:
            guesses = [
                stranger.post("/api/v1/tokens", json=guess, headers={"X-Forwarded-For": f"192.0.2.{n}"})
                for n in range(11)
            ]
        assert [each.status_code for each in guesses] == [401] * 10 + [429]
        assert browser.post("/api/v1/tokens", json=account, headers={"Cookie": ""}).status_code == 201
        assert browser.get("/challenges/pvps/").headers["Location"] == f"{url}/challenges/pvps"

        past_nginxs_default_limit = write(tmp_path / "file", entry(extra=[(99, bytes(2 << 20))]))
        with (
            roadboard.Client(url, team.token) as client,
            client.plan("pvps/test", past_nginxs_default_limit) as plan,
        ):
            assert final_report(team, client.upload(plan))["state"] == "scored"

        for _ in range(2):
            team.submit()
        head = f"POST {TEST}/submissions HTTP/1.1\r\nHost: x\r\nAuthorization: Bearer {team.token}\r\n"
        plain = socket.create_connection(("127.0.0.1", port), timeout=30)
        with tls.wrap_socket(plain, server_hostname="127.0.0.1") as upload:
            upload.sendall(f"{head}Content-Length: {1 << 30}\r\n\r\nthe first bytes".encode())
            assert b" 429 " in upload.recv(4096)


def test_under_compose_a_proxy_on_the_host_is_trusted():
    server = json.loads(read_compose(SECRETS).stdout)["services"]["server"]
    assert "172.18.0.1" in server["environment"]["FORWARDED_ALLOW_IPS"].split(",")


def test_a_clusters_backup_opens_in_another_cluster(postgres, challenge_file, tmp_path):
    port = free_port()

    def cluster(name):
        (folder := tmp_path / name).mkdir()
        urls = {"database_url": postgres.new_database(), "broker_url": f"redis://127.0.0.1:{port}/0"}
        return closing(Installation(folder, storage_url=folder / "blobs", **urls))

    def run_line(program, site):
        path = {"PATH": f"{postgres.programs}{os.pathsep}{os.environ['PATH']}"}
        line = from_docs("operations.md", rf"(?m)^({program} .*)")
        subprocess.run(["bash", "-c", line], cwd=tmp_path, env=site.env | path, check=True)

    with cluster("old") as old, cluster("new") as new:
        with closing(start_redis(port)):
            old.apply(challenge_file)
            old.serve("--no-worker")
            worker, team = old.worker(), old.person("a@example.org").start_team("Team")
            final_report(team, team.submit(entry(mistakes=2), method="Before"))
            kill_family(worker)
            waiting, board = team.submit(method="Waiting"), team.board()
            run_line("pg_dump", old)
            shutil.copytree(old.folder / "blobs", new.folder / "blobs")
        run_line("pg_restore", new)
        old.close()
        with closing(start_redis(port)):
            new.serve("--no-worker")
            team.client = new.client
            assert (team.board(), team.slots()) == (board, 1)
            new.worker()
            assert final_report(team, waiting)["metrics"]["wstq"] == 1
            assert final_report(team, team.submit(method="After"))["state"] == "scored"
