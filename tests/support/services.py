"""Throwaway PostgreSQL, Redis, S3, SMTP and nginx servers on loopback."""

import email
import email.policy
import json
import os
import secrets
import shutil
import socket
import subprocess
import tempfile
import time
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import psycopg
import pytest
from aiosmtpd.controller import Controller
from obstore.exceptions import BaseError
from obstore.store import S3Store

from tests.support.requirements import find_program


def wait_until(condition, seconds=60):
    """The condition's first true value."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.05)
    return value


def free_ports(count):
    with ExitStack() as stack:
        return [
            stack.enter_context(socket.create_server(("127.0.0.1", 0))).getsockname()[1] for _ in range(count)
        ]


def free_port():
    return free_ports(1)[0]


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def self_signed(folder):
    """A key and a certificate for 127.0.0.1."""
    key, certificate = folder / "key", folder / "certificate"
    request = "req -x509 -newkey rsa:2048 -nodes -subj /CN=test -addext subjectAltName=IP:127.0.0.1"
    subprocess.run(
        [find_program("openssl"), *request.split(), "-keyout", key, "-out", certificate], check=True
    )
    return key, certificate


class Mailbox:
    def __init__(self):
        self.messages = []

    async def handle_DATA(self, server, session, envelope):
        message = email.message_from_bytes(envelope.content, policy=email.policy.default)
        self.messages.append((envelope.rcpt_tos, message))
        return "250 OK"

    def take(self):
        taken, self.messages = self.messages, []
        return taken


@contextmanager
def running_smtp(port, **options):
    server = Controller(Mailbox(), hostname="127.0.0.1", port=port, ready_timeout=30, **options)
    server.start()
    try:
        yield server.handler
    finally:
        server.stop()


class Postgres:
    def __init__(self, folder):
        self.programs = find_program(
            "initdb", also_in=sorted(Path("/usr/lib/postgresql").glob("*/bin"))
        ).parent
        self.port, self._folder = free_port(), folder
        self._url = f"postgresql://tester@127.0.0.1:{self.port}"
        self._user = "nobody" if os.geteuid() == 0 else None  # PostgreSQL refuses to run as root.
        if self._user:
            shutil.chown(folder, self._user)

    def run(self, program, *arguments):
        command = [self.programs / program, "-D", "data", *arguments]
        subprocess.run(command, cwd=self._folder, user=self._user, check=True, stdout=subprocess.DEVNULL)

    def start(self, *options):
        # A zone other than UTC shows up any code that assumes it.
        options = (
            f"-p {self.port} -h 127.0.0.1 -k {self._folder} -c timezone=Asia/Kathmandu {' '.join(options)}"
        )
        self.run("pg_ctl", "start", "-w", "-l", "log", "-o", options)

    def crash(self):
        self.run("pg_ctl", "stop", "-m", "immediate")

    def new_database(self, copy_of="template1"):
        name = f"test_{secrets.token_hex(6)}"
        with psycopg.connect(f"{self._url}/postgres", autocommit=True) as connection:
            connection.execute(f"CREATE DATABASE {name} TEMPLATE {copy_of.rpartition('/')[2]}")
        return f"{self._url}/{name}"


@contextmanager
def running_postgres(syncs=False):
    with tempfile.TemporaryDirectory(prefix="roadboard-postgres-") as folder:
        server = Postgres(folder)
        server.run("initdb", "-U", "tester", "-A", "trust", "-E", "UTF8", "--no-locale", "--no-sync")
        server.start("" if syncs else "-F")
        try:
            yield server
        finally:
            server.crash()


class Process:
    """A server that can be killed and started again on its ports."""

    def __init__(self, command, is_ready):
        self._command, self._is_ready = command, is_ready
        self.start()

    def start(self):
        self._process = subprocess.Popen(self._command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
        try:
            wait_until(self._is_ready)
        except BaseException:
            self.close()
            raise

    def close(self):
        self._process.kill()
        self._process.wait()


def start_redis(port):
    command = [find_program("redis-server"), "--bind", "127.0.0.1", "--port", str(port), "--save", ""]
    return Process(command, lambda: is_listening(port))


def start_nginx(folder, port, location):
    """With TLS. The certificate is returned too."""
    key, certificate = self_signed(folder)
    kinds = ("client_body", "proxy", "fastcgi", "scgi", "uwsgi")
    (config := folder / "nginx.conf").write_text(f"""
        daemon off; master_process off; pid {folder}/nginx.pid; events {{}}
        user root;  # Only root heeds this. Its default names a group that Debian lacks.
        http {{
            access_log off; {"".join(f"{kind}_temp_path {folder}/{kind};" for kind in kinds)}
            server {{
                listen 127.0.0.1:{port} ssl; ssl_certificate {certificate}; ssl_certificate_key {key};
                {location}
            }}
        }}""")
    command = [find_program("nginx"), "-c", config, "-e", folder / "nginx.log"]
    return Process(command, lambda: is_listening(port)), certificate


def start_s3(folder):
    """SeaweedFS, and the variables that name its one bucket."""
    names = [f"-{part}.port{kind}" for part in ("s3", "master", "volume", "filer") for kind in ("", ".grpc")]
    ports = dict(zip(names, free_ports(len(names)), strict=True))
    keys = {"accessKey": secrets.token_hex(8), "secretKey": secrets.token_hex(16)}
    folder.mkdir()
    identity = {"name": "tester", "credentials": [keys], "actions": ["Admin", "Read", "Write", "List"]}
    (folder / "s3.json").write_text(json.dumps({"identities": [identity]}))
    command = [
        find_program("weed"),
        f"-logdir={folder}",
        "server",
        f"-dir={folder}",
        "-ip=127.0.0.1",
        "-ip.bind=127.0.0.1",
    ]
    command += [
        "-s3",
        f"-s3.config={folder}/s3.json",
        "-s3.port.iceberg=0",
        "-master.telemetry=false",
        "-master.peers=none",
    ]
    command += ["-volume.max=50", "-master.volumeSizeLimitMB=2000", "-volume.minFreeSpace=1MiB"]
    command += [f"-{part}.localSocket={folder}/{part}" for part in ("s3", "filer")]
    endpoint = f"http://127.0.0.1:{ports['-s3.port']}"
    config = {
        "access_key_id": keys["accessKey"],
        "secret_access_key": keys["secretKey"],
        "endpoint": endpoint,
    }
    bucket = S3Store("bucket", **config, client_options={"allow_http": True}, retry_config={"max_retries": 0})

    def takes_files():
        with suppress(BaseError, FileNotFoundError):
            bucket.put("probe", bytes(100_000))  # SeaweedFS makes the bucket for an admin's first file.
            return True

    server = Process([*command, *(f"{name}={port}" for name, port in ports.items())], takes_files)
    return server, {
        "AWS_ENDPOINT_URL": endpoint,
        "AWS_ACCESS_KEY_ID": keys["accessKey"],
        "AWS_SECRET_ACCESS_KEY": keys["secretKey"],
    }


@contextmanager
def small_disk(folder, size):
    folder.mkdir()
    if subprocess.run(
        ["mount", "-t", "tmpfs", "-o", f"size={size}", "tmpfs", folder], capture_output=True
    ).returncode:
        pytest.skip("a small file system cannot be mounted here")
    try:
        yield folder
    finally:
        subprocess.run(["umount", "--lazy", folder], check=True)
