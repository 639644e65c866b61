"""A training step: its loss, its waits for the device, and its independence of how it is cut up."""

import numpy as np
import pytest
import torch

from roadboard import RoadboardError
from roadboard_models.devices import Device
from roadboard_models.mask2former.losses import mask_loss, mask_targets
from roadboard_models.mask2former.network import MaskTransformer, Segmentation
from roadboard_models.registry import ModelContext
from roadboard_models.training import loop
from roadboard_models.training.labels import IGNORED
from roadboard_models.training.plans import Batch
from tests.support.split_training import assert_same_weights, trained
from tests.support.stand_in_device import PLACE, StandInDevice
from tests.support.tiny_models import CPU, QUICK, train


def test_the_mask_loss_is_transformers_own_but_for_its_random_points(tiny):
    network = MaskTransformer.of(CPU.weights(tiny("mask2former")))
    core = network.core
    core.config.train_num_points = core.criterion.num_points = core.criterion.matcher.num_points = 8000
    torch.manual_seed(0)
    labels = torch.randint(4, (3, 2, 4, 4), dtype=torch.int32).repeat_interleave(8, 2).repeat_interleave(8, 3)
    labels[1][labels[1] > 1] = labels[2] = IGNORED
    targets = [mask_targets(network, own.numpy()) for own in labels]
    classes = [torch.tensor(each.classes, dtype=torch.long) for each in targets]
    masks = [
        (own.flatten(0, 1) == each[:, None, None]).float() for own, each in zip(labels, classes, strict=True)
    ]

    def layer():
        """Some query is near each mask, so that a wrong match costs much."""
        wanted = torch.stack([torch.randperm(8) for _ in labels])
        near = labels[:, None, :, ::4, ::4] == wanted[..., None, None, None]
        return Segmentation(torch.randn(3, 8, 5), 4 * near - 2 + torch.randn(near.shape))

    layers, counts = [layer(), layer()], np.sum([each.counts for each in targets], axis=0).tolist()
    batch = Batch(None, labels, [], counts, [], [each.classes for each in targets], [0, 1, 2])
    theirs = sum(
        core.get_loss(core.get_loss_dict(each.masks.flatten(2, 3), each.classes, masks, classes, None))
        for each in layers
    )
    assert mask_loss(network, layers, batch).item() == pytest.approx(theirs.item(), rel=0.005)


def test_a_step_waits_once_for_matching_and_once_for_its_loss(tiny, clips, tmp_path):
    settings = QUICK | {"init": tiny("mask2former"), "decoder_layers": 3, "steps": 2}
    with StandInDevice() as device:
        steps = []

        def goes_on(step):
            steps.append(device.waits)
            device.waits = []
            return True

        train("mask2former", clips, tmp_path / "out", goes_on, ModelContext(Device(PLACE)), **settings)
    # The first is transformers' check for infinity, in each layer of the pixel decoder.
    assert steps[1] == ["__bool__", "cpu", "tolist"]


def test_a_gpu_halves_its_passes_until_they_fit(tiny, clips, tmp_path, monkeypatch):
    collate, sizes, most = loop.collate, [], 1

    def with_little_memory(own, *rest):
        sizes.append(len(own))
        if len(own) > most:
            cublas = RuntimeError(
                "CUDA error: CUBLAS_STATUS_ALLOC_FAILED when calling `cublasCreate(handle)`"
            )
            raise cublas if len(own) == 2 else torch.OutOfMemoryError
        return collate(own, *rest)

    settings = {"model": "mask2former", "init": tiny("mask2former"), "width": 64, "batch_size": 3}
    whole = trained(settings, clips, tmp_path / "whole", at_once=3)
    monkeypatch.setattr(loop, "collate", with_little_memory)
    monkeypatch.setattr(Device, "is_cuda", True)
    assert_same_weights(trained(settings, clips, tmp_path / "halved"), whole)
    assert sizes == [3, 2] + [1] * 9
    most = 0
    with pytest.raises(RoadboardError, match="ran out of memory"):
        trained(settings, clips, tmp_path / "never")
