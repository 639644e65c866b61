"""The researcher's guide, with its own script and commands."""

import os
import subprocess
import sys
from pathlib import Path

import imagecodecs
import numpy as np

from tests.support.guides import steps_of
from tests.support.panoptic import write


def test_from_a_loop_to_a_table_and_a_picture(tmp_path):
    rng = np.random.default_rng(0)
    for number in range(6 * 8):
        labels, image = (
            np.zeros((90, 160), np.uint8),
            rng.integers(90, 150, (90, 160, 1), np.uint8).repeat(3, 2),
        )
        labels[:30], labels[50:70, number : number + 30] = 255, 1
        image[52:70, number : number + 30 - number % 8] = 220, 60, 60
        name = f"clip {number // 8}/{number % 8}"
        write(tmp_path / f"labels/{name}.png", imagecodecs.png_encode(labels))
        write(tmp_path / f"images/{name}.jpg", imagecodecs.jpeg8_encode(image))
    environment = os.environ | {"PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}"}
    printed = []
    for line in steps_of("researcher", tmp_path):
        done = subprocess.run(
            ["bash", "-c", line], cwd=tmp_path, env=environment, capture_output=True, text=True
        )
        assert done.returncode == 0, (line, done.stderr)
        printed.append(done.stdout)
    comparison, table, _ = printed
    assert "is better" in comparison
    rows = {line.split()[0]: line for line in table.splitlines() if line.strip()}
    assert rows["Colour"].count("*") > rows["Brightness"].count("*")
    assert r"\textbf" in (tmp_path / "table.tex").read_text()
    assert imagecodecs.imread(tmp_path / "worst.png").shape[2] == 3
