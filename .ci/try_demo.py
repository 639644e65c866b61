"""Starts the demo from one install's folder of commands, and uses it from a plain install's."""

import json
import os
import re
import signal
import subprocess
import sys
from pathlib import Path
from urllib.request import ProxyHandler, build_opener

_GIVE_UP_SECONDS = 300


def fetch(url: str) -> str:
    with build_opener(ProxyHandler({})).open(url) as response:
        return str(response.read().decode())


def output_of(*command: object, **variables: str) -> str:
    environment = os.environ | variables
    return subprocess.run(
        [*map(str, command)], env=environment, stdout=subprocess.PIPE, text=True, check=True
    ).stdout


def try_demo(printed: str, plain: Path) -> None:
    def found(pattern: str) -> str:
        return str(re.findall(pattern, printed)[0])

    page, sample = found(r"Leaderboard +(\S+)"), found(r"Sample file +(.+)")
    site = page.partition("/challenges")[0]
    listed = set(re.findall(r'href="/submissions/(\w+)', fetch(page)))
    assert len(listed) == 5, "the demo's entries are not all on the board"
    assert "--accent:" in fetch(f"{site}/static/look.css")

    login = {"ROADBOARD_URL": site, "ROADBOARD_TOKEN": found(r"Bearer ([\w-]+)")}
    assert "The file is valid" in output_of(plain / "roadboard", "check", page, sample, **login)
    outcome = output_of(plain / "roadboard", "submit", page, sample, "--wait", **login)
    assert re.search(r"Rank +\d", outcome), outcome
    assert re.findall(r"/submissions/\w+", outcome)[0] in fetch(page)
    print(outcome)


def main(server: Path, plain: Path) -> None:
    for folder, unwanted in ((server, {"torch"}), (plain, {"torch", "fastapi", "sqlalchemy", "celery"})):
        installed = {
            each["name"].lower() for each in json.loads(output_of(folder / "pip", "list", "--format=json"))
        }
        assert not installed & unwanted, f"{folder} has {installed & unwanted}"
    signal.signal(signal.SIGALRM, lambda *_: sys.exit("The demo took too long."))
    signal.alarm(_GIVE_UP_SECONDS)
    with subprocess.Popen(
        [server / "roadboard", "demo", "--port", "0"], stdout=subprocess.PIPE, text=True
    ) as demo:
        assert demo.stdout is not None
        try:
            printed = ""
            for line in demo.stdout:
                printed += line
                if line.startswith("Ctrl-C"):
                    break
            try_demo(printed, plain)
        finally:
            demo.terminate()


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
