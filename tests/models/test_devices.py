"""Training and running elsewhere than in float32 on the CPU."""

import numpy as np
import pytest
import torch

import roadboard
from roadboard.dataset.images import Images
from roadboard_models.devices import Device
from roadboard_models.interface import InputFrame
from roadboard_models.registry import ModelContext
from tests.support.stand_in_device import PLACE, StandInDevice, WrongDevice
from tests.support.tiny_models import CPU, QUICK, load, predict, toy_shots, train
from tests.support.toy_roads import write_outliers
from tests.support.toy_waymo import write_v1


@pytest.mark.parametrize(
    ("device", "tolerance"),
    [
        (Device(torch.device("cpu"), is_bf16=True), 0.05),
        (Device(torch.device("cuda")), 0.005),
        (Device(torch.device("cuda"), is_bf16=True), 0.05),
    ],
    ids=["bf16", "cuda", "cuda bf16"],
)
def test_other_devices_train_and_agree_with_float32_on_the_cpu(
    device, tolerance, tiny, mask2former, clips, tmp_path
):
    if device.is_cuda and not torch.cuda.is_available():
        pytest.skip("there is no CUDA device")
    there, once = ModelContext(device), QUICK | {"steps": 1, "batch_size": 1, "learning_rate": 1e-5}
    starts = {
        "m2f-video": once | {"init": mask2former},
        "dvis": once | {"init": mask2former, "clip_length": 2},
        "cc-sam2": {"steps": 1, "encoder": tiny("sam2")},
    }
    for model, settings in starts.items():
        weights = train(model, clips, tmp_path / model, model_context=there, **settings)
        exact, other = (
            np.array(predict(load(model, weights, each), toy_shots(50, 2))) for each in (CPU, there)
        )
        assert abs(other - exact).mean() < tolerance * np.ptp(exact), model


def test_the_stand_in_device_refuses_what_cuda_refuses():
    with StandInDevice():
        here, there = torch.ones(2), torch.nn.Linear(2, 2).to(PLACE).bias.detach() * 0
        for misuse in (lambda: here + there, there.numpy, lambda: np.asarray(there), lambda: here[there > 0]):
            with pytest.raises(WrongDevice):
                misuse()
        assert (there[[1]] + here.sum() + here.to(there.device)).cpu().numpy().tolist() == [3, 3]


def test_every_network_trains_resumes_and_runs_on_a_device_with_its_own_memory(
    tiny, mask2former, clips, tmp_path
):
    there, small = ModelContext(Device(PLACE)), QUICK | {"batch_size": 1, "learning_rate": 1e-5}
    exposure = {"outliers": str(write_outliers(tmp_path / "outliers")), "outlier_probability": 1}
    drive = roadboard.import_labels(
        "waymo", write_v1(tmp_path / "v1"), tmp_path / "d", images=tmp_path / "v1"
    )
    images = Images(drive.path)
    cameras = [InputFrame(frame, images.pixels(frame), images.calibration(frame)) for frame in images.frames]
    for model, data, settings in [
        ("mask2anomaly", clips, small | exposure | {"init": mask2former}),
        ("hm2f-video", clips, small | {"init": mask2former, "encoder": tiny("sam2")}),
        ("dvis", clips, small | {"init": mask2former, "clip_length": 2}),
        ("cc-sam2", clips, {"encoder": tiny("sam2")}),
        ("vip-deeplab", drive.path, small | {"encoder": tiny("resnet")}),
    ]:
        input_frames = cameras if model == "vip-deeplab" else toy_shots(50, 2)
        with StandInDevice() as device:
            for goes_on in (lambda step: False, lambda step: True):
                weights = train(model, data, tmp_path / model, goes_on, there, steps=2, **settings)
            device.calls = 0
            found = predict(load(model, weights, there), input_frames)
        assert device.calls > 100, model
        np.testing.assert_allclose(
            found, predict(load(model, weights), input_frames), atol=1e-4, err_msg=model
        )
