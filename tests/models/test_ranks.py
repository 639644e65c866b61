"""Two processes under torchrun against one."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import imagecodecs
import numpy as np
import pytest

import roadboard
from roadboard_models.training.datasets import open_dataset
from roadboard_models.training.recipes import recipe_for
from roadboard_models.training.sampling import Sampler
from tests.support.requirements import ROOT
from tests.support.split_training import assert_same_weights, trained
from tests.support.toy_roads import write_outliers
from tests.support.toy_waymo import write_v1

# Importing takes longer than training, so the two processes are copies of one that has done it.
TORCHRUN = """
import multiprocessing, torch.distributed.run
models = [f"roadboard_models.{name}.training" for name in ("mask2former", "sam2", "vip_deeplab")]
multiprocessing.set_forkserver_preload(["roadboard_models.training.trainer", *models])
torch.distributed.run.main()
"""


def uneven(clips, folder):
    """Clips differ in their size, their classes and their unlabelled share, so each normaliser matters."""
    shutil.copytree(clips, folder)
    for path in folder.glob("*/*/*.png"):
        image, clip = imagecodecs.png_decode(path.read_bytes()), int(path.parent.name[-1])
        if path.parts[-3] == "labels":
            image[: 9 * clip] = 255
        path.write_bytes(imagecodecs.png_encode(np.ascontiguousarray(image[32 * (clip % 2) :])))
    return folder


def test_two_processes_train_stop_resume_and_fail_as_one(tiny, clips, tmp_path):
    data, waymo = uneven(clips, tmp_path / "data"), write_v1(tmp_path / "v1", 3)
    drive = roadboard.import_labels("waymo", waymo, tmp_path / "drive", images=waymo).path
    swin = shutil.copytree(tiny("swin"), tmp_path / "swin") / "config.json"
    swin.write_text(json.dumps(json.loads(swin.read_text()) | {"drop_path_rate": 0.5}))
    small = {"init": tiny("mask2former"), "width": 64, "batch_size": 3}
    plain = small | {"model": "mask2former", "encoder": str(swin.parent)}
    exposure = {"outliers": str(write_outliers(tmp_path / "outliers", 2)), "outlier_probability": 0.6}
    trainings = {
        "plain": (plain, data),
        "exposure": (small | exposure | {"model": "mask2anomaly", "steps": 2}, data),
        "cc": ({"model": "cc-sam2", "encoder": tiny("sam2"), "batch_size": 2, "steps": 2}, data),
        "vip": (
            {"model": "vip-deeplab", "encoder": tiny("resnet"), "width": 96, "batch_size": 2, "steps": 1},
            drive,
        ),
    }
    # The second process meets this file, in the second step.
    recipe, bad = recipe_for("mask2former", width=64, classes=4), shutil.copytree(data, tmp_path / "bad/data")
    [(name, _)] = Sampler(open_dataset(data, recipe), recipe, 1, None, None).draw(5).keys
    (bad / f"labels/{name}.png").write_bytes(b"")
    out = tmp_path / "resumed"
    runs = [(plain, bad, out, None), (plain, data, out, 2), (plain, data, out, None)]
    runs += [(plain | {"batch_size": 1}, data, tmp_path / "few", None)]
    runs += [(*each, tmp_path / f"two-{key}", None) for key, each in trainings.items()]
    (tmp_path / "runs.json").write_text(json.dumps(runs, default=str))
    torchrun = [sys.executable, "-c", TORCHRUN, "--nproc-per-node=2", "--start-method=forkserver"]
    torchrun += ["--rdzv-backend=c10d", "--rdzv-endpoint=127.0.0.1:0", "--local-addr=127.0.0.1"]
    subprocess.run(
        [*torchrun, "--run-path", "tests/support/split_training.py", tmp_path / "runs.json"],
        cwd=ROOT,
        env=os.environ | {"OMP_NUM_THREADS": "1", "GLOO_SOCKET_IFNAME": "lo"},
        check=True,
        timeout=300,
    )

    first, second = (json.loads(Path(tmp_path, f"reports-{rank}.json").read_text()) for rank in range(2))
    assert second == [report | {"checkpoints": 0} for report in first]
    assert [(len(report["losses"]), report["checkpoints"]) for report in first[:3]] == [
        (1, 1),
        (1, 1),
        (1, 0),
    ]
    assert f"{name}.png cannot be used" in first[0]["error"]
    assert "Give --batch-size 2 or more" in first[3]["error"]
    assert (out / "model.safetensors").read_bytes() == (tmp_path / "two-plain/model.safetensors").read_bytes()
    for (key, each), report in zip(trainings.items(), first[4:], strict=True):
        losses = []
        one = trained(*each, tmp_path / f"one-{key}", 3, lambda step, to=losses: not to.append(step.loss))
        assert report["losses"] == pytest.approx(losses, rel=1e-5), key
        assert_same_weights(tmp_path / f"two-{key}", one)
