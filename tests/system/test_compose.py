"""docker-compose.yml as Compose reads it, and its own commands and settings as local processes."""

import json
import os
import re
import shutil
import subprocess
from contextlib import ExitStack, closing

import psycopg

from tests.support.command import COMMAND
from tests.support.processes import Installation, final_report
from tests.support.requirements import ROOT, find_program
from tests.support.services import free_ports, wait_until

SECRETS = {"POSTGRES_PASSWORD": "p@ss/word", "REDIS_PASSWORD": "abc123"}


def read_compose(variables):
    command = [
        find_program("docker-compose"),
        "--env-file",
        os.devnull,
        "--profile",
        "gpu",
        "config",
        "--format",
        "json",
    ]
    return subprocess.run(command, cwd=ROOT, env=variables, capture_output=True, text=True)


def test_it_is_closed_by_default():
    for name in SECRETS:
        assert name in read_compose(SECRETS | {name: ""}).stderr
    services = json.loads(read_compose(SECRETS).stdout)["services"]
    published = {
        name: [port["host_ip"] for port in each["ports"]]
        for name, each in services.items()
        if "ports" in each
    }
    assert published == {"server": ["127.0.0.1"]}
    assert [name for name, each in services.items() if "healthcheck" not in each] == ["migrate"]
    assert all("build" in each or each["user"] != "root" for each in services.values())
    assert re.findall(r"(?m)^USER (.*)", (ROOT / "Dockerfile").read_text()) == ["10001"]


def test_its_commands_score_a_submission(tmp_path, postgres, challenge_file):
    redis_port, web_port = free_ports(2)
    text = read_compose(SECRETS).stdout.replace("$$", "$").replace("0.0.0.0", "127.0.0.1")
    for inside, here in (
        ("postgres:5432", f"127.0.0.1:{postgres.port}"),
        ("redis:6379", f"127.0.0.1:{redis_port}"),
    ):
        text = text.replace(inside, here)
    for inside, here in ((5432, postgres.port), (6379, redis_port), (8000, web_port)):
        text = re.sub(rf"(?<![\w.]){inside}\b", str(here), text)
    services = json.loads(text.replace('"/data"', json.dumps(str(tmp_path))))["services"]
    with psycopg.connect(postgres.new_database(), autocommit=True) as connection:  # As its image would.
        connection.execute("CREATE ROLE roadboard LOGIN")
        connection.execute("CREATE DATABASE roadboard OWNER roadboard")
    (tmp_path / "volume").mkdir()
    path = os.pathsep.join([str(COMMAND.parent), str(postgres.programs), os.environ["PATH"]])

    def environment(name):
        """Each container has a data folder of its own, with the one volume in it."""
        if not (folder := tmp_path / name).exists():
            folder.mkdir()
            (folder / "blobs").symlink_to(tmp_path / "volume")
        return {"PATH": path, "ROADBOARD_DATA_DIR": str(folder)} | services[name]["environment"]

    def is_healthy(name):
        kind, *test = services[name]["healthcheck"]["test"]
        return not subprocess.run(
            test, shell=kind == "CMD-SHELL", env=environment(name), capture_output=True
        ).returncode

    with ExitStack() as stack:
        assert is_healthy("postgres")
        subprocess.run(services["migrate"]["command"], env=environment("migrate"), check=True)
        for name in ("redis", "server", "worker", "gpu-worker"):
            assert not is_healthy(name)
            assert shutil.which(services[name]["command"][0], path=path)
            process = stack.enter_context(subprocess.Popen(services[name]["command"], env=environment(name)))
            stack.callback(process.kill)
            wait_until(lambda name=name: is_healthy(name))
        site = stack.enter_context(closing(Installation(tmp_path)))
        site.env, site.client.base_url = environment("server"), f"http://127.0.0.1:{web_port}"
        site.apply(challenge_file)
        team = site.person("a@example.org").start_team("Team")
        assert final_report(team, team.submit())["state"] == "scored"
