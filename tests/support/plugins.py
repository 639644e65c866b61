"""Tracks from other packages: the example, and small ones that a test makes up."""

import io
import os
import shutil
import subprocess
import sys
from contextlib import contextmanager

import numpy as np
import pytest

from roadboard.tracks.registry import installed_tracks
from tests.support.panoptic import tar_bytes, write
from tests.support.requirements import ROOT

EXAMPLE = ROOT / "examples/depth-track"
SEQUENCES = 8


def install_example(folder):
    """With pip, offline, into a folder of its own. It builds a copy, since a build leaves files behind."""
    source = shutil.copytree(EXAMPLE, folder / "source")
    offline = [
        "--no-index",
        "--no-deps",
        "--no-build-isolation",
        "--no-cache-dir",
        "--disable-pip-version-check",
    ]
    command = [sys.executable, "-m", "pip", "install", *offline, "--target", folder / "site", source]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return folder / "site"


def write_package(folder, module, track, code=""):
    """An installed package whose track is the example's, as `code` changes it."""
    write(folder / f"{module}.py", f"{(EXAMPLE / 'roadboard_depth.py').read_text()}\n{code}\n".encode())
    info = folder / f"{module}-1.dist-info"
    write(info / "METADATA", f"Name: {module}\nVersion: 1\n".encode())
    write(info / "entry_points.txt", f"[roadboard.tracks]\n{track} = {module}:DepthTrack\n".encode())
    return folder


def python_path(folder):
    return os.pathsep.join(filter(None, [str(folder), os.environ.get("PYTHONPATH")]))


@contextmanager
def installed(folder):
    """In this process and its children."""
    with pytest.MonkeyPatch.context() as patch:
        patch.syspath_prepend(folder)
        patch.setenv("PYTHONPATH", python_path(folder))
        installed_tracks.cache_clear()
        try:
            yield
        finally:
            installed_tracks.cache_clear()
            for module in folder.glob("*.py"):
                sys.modules.pop(module.stem, None)


def npy(array):
    np.save(file := io.BytesIO(), array)
    return file.getvalue()


def depth_files(error=0.0, prefix="drive"):
    """Sequence n is off by between 0.65 and 1.35 times `error`, so the mean error is `error`."""
    return {
        f"{prefix}{n}/{frame}.npy": npy(
            np.full((4, 6), 10 + len(prefix) / 16 + n + frame / 2) + error * (0.65 + 0.1 * n)
        )
        for n in range(SEQUENCES)
        for frame in range(2)
    }


def depth_entry(error, prefix="drive"):
    return tar_bytes(depth_files(error, prefix))


def write_files(folder, files):
    for name, data in files.items():
        write(folder / name, data)
    return folder
