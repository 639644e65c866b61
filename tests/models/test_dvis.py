import pytest
import torch

from roadboard_models.mask2former.dvis import Dvis, DvisScores
from roadboard_models.mask2former.dvis_blocks import Sizes, Tracker
from roadboard_models.mask2former.network import MaskTransformer
from tests.support.tiny_models import CPU, predict, toy_shots


@torch.no_grad()
def test_the_tracker_undoes_each_frames_shuffle_also_across_windows():
    torch.manual_seed(0)
    tracker, steady = Tracker(Sizes(16, 2, 16)), torch.randn(2, 1, 7, 16) + 0.1 * torch.randn(2, 5, 7, 16)
    shuffled = steady.clone()
    for clip in shuffled:
        for frame in clip[1:]:
            frame[:] = frame[torch.randperm(7)]
    first, memory = tracker(shuffled[:, :3], None)
    second, _ = tracker(shuffled[:, 3:], memory)
    assert torch.equal(torch.cat([first[-1], second[-1]], dim=1), steady)  # New blocks change nothing.


@torch.no_grad()
def test_a_class_is_as_likely_as_the_surer_of_tracker_and_refiner_says(tiny):
    torch.manual_seed(0)
    network, seen = Dvis(MaskTransformer.of(CPU.weights(tiny("mask2former")))).eval(), []

    def score(classes, masks):
        seen.append(classes)
        return masks[0]

    model = DvisScores(network, score, 64, 2, 2, CPU.device)
    predict(model, toy_shots(0, 2))
    tracked = seen[-1]  # A new refiner agrees with the tracker.
    assert tracked.sum(1).tolist() == pytest.approx([1] * len(tracked))
    network.refiner.blocks[-1].feedforward[-1].bias.normal_(std=10)
    predict(model, toy_shots(0, 2))
    assert (seen[-1] >= tracked - 1e-6).all()
    assert (seen[-1] > tracked + 0.01).any()
