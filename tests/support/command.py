"""The `roadboard` command as its users run it. It needs only the plain install."""

import subprocess
import sys
from pathlib import Path

COMMAND = Path(sys.executable).with_name("roadboard")


def run(*arguments, env=None, typed=""):
    command = [COMMAND, *map(str, arguments)]
    return subprocess.run(command, env=env, capture_output=True, text=True, input=typed, timeout=120)
