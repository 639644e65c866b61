"""The metrics from arrays, on PyTorch's tensors and processes."""

import json
import os
import runpy
import subprocess
import sys

import numpy as np
import pytest
import torch

import roadboard
from roadboard.errors import InvalidArrays
from tests.support.obstacle import random_split
from tests.support.requirements import ROOT
from tests.support.services import free_port

EXAMPLE = ROOT / "examples/distributed_validation.py"
NEEDS_CUDA = pytest.mark.skipif(not torch.cuda.is_available(), reason="CUDA is not available")
DEVICES = ["cpu", pytest.param("cuda", marks=NEEDS_CUDA)]


@pytest.mark.parametrize("device", DEVICES)
def test_scores_of_any_float_type_with_a_gradient(device):
    labels, maps = random_split(0, "float32")
    for dtype in torch.bfloat16, torch.float16, torch.float32, torch.float64, torch.float8_e4m3fn:
        ours, plain = roadboard.ObstacleMetric(), roadboard.ObstacleMetric()
        for key in labels:
            scores = torch.tensor(maps[key], device=device, requires_grad=True).to(dtype)
            ours.update(scores[None, None], torch.tensor(labels[key], device=device)[None], [key[0]])
            plain.update(scores.double().tolist(), labels[key], key[0])
        assert ours.compute().metrics == plain.compute().metrics


@pytest.mark.parametrize("device", DEVICES)
def test_panoptic_tensors(device):
    arrays = np.random.default_rng(0).integers(0, 12, (4, 3, 8, 8))
    ours, plain = roadboard.PanopticMetric(), roadboard.PanopticMetric()
    classes, ids, true_classes, true_ids = torch.tensor(arrays, device=device)
    ours.update(
        classes.bfloat16().requires_grad_(), ids, true_classes.byte(), true_ids, torch.tensor([5, 5, 6])
    )
    plain.update(*arrays, ["5", "5", "6"])
    assert ours.compute().to_json() == plain.compute().to_json()
    with pytest.raises(InvalidArrays, match="as bfloat16, which rounds"):
        ours.update(classes, (ids + 1000).bfloat16(), true_classes, true_ids, "7")


def test_a_tensor_without_values_is_named():
    with pytest.raises(InvalidArrays, match="`scores` cannot be read"):
        roadboard.ObstacleMetric().update(torch.empty(4, 4, device="meta"), np.zeros((4, 4)))


def test_two_processes_give_the_numbers_of_one():
    example, metric = runpy.run_path(str(EXAMPLE)), roadboard.ObstacleMetric()
    for images, labels, clips, _ in torch.utils.data.DataLoader(example["ToyClips"](), 4):
        metric.update(example["toy_model"](images), labels, clips)
    expected = metric.compute().metrics
    assert 0 < expected["vc_star"] < 1
    launcher = [sys.executable, "-m", "torch.distributed.run", "--nproc-per-node", "2"]
    address = ["--master-addr", "127.0.0.1", "--master-port", str(free_port())]
    environment = os.environ | {"GLOO_SOCKET_IFNAME": "lo"}
    done = subprocess.run(
        [*launcher, *address, EXAMPLE], env=environment, capture_output=True, text=True, timeout=200
    )
    assert done.returncode == 0, done.stderr
    assert json.loads(done.stdout) == {"frames": 45, **expected}
