"""A machine with an NVIDIA card never falls back to the CPU unasked."""

import pytest
import torch

from roadboard import RoadboardError
from roadboard_models.devices import Device
from tests.support.cards import fake_nvidia_smi
from tests.support.panoptic import write


def plug_in(folder, slot, vendor, kind):
    write(folder / f"bus/{slot}/vendor", f"{vendor}\n".encode())
    write(folder / f"bus/{slot}/class", f"{kind}\n".encode())


@pytest.mark.parametrize(
    ("line", "cuda", "words"),
    [
        (
            "NVIDIA A100, 535.104.05",
            "13.0",
            "A100.* needs NVIDIA driver 580 .* has driver 535.104.05. Update",
        ),
        ("Tesla T4, 470.57.02", "12.6", "needs NVIDIA driver 525"),
        ("NVIDIA H100, 580.65.06", None, "build for the CPU alone.* driver 580"),
        ("NVIDIA H100, 580.65.06", "13.0", "Check CUDA_VISIBLE_DEVICES"),
        (None, "13.0", "driver 580 or newer. No NVIDIA driver answers"),
    ],
)
def test_an_unseen_card_is_an_error_that_names_the_driver(monkeypatch, tmp_path, line, cuda, words):
    fake_nvidia_smi(monkeypatch, tmp_path, line, cuda)
    plug_in(tmp_path, 0, "0x10de", "0x030200")
    for name in (None, "cuda"):
        with pytest.raises(RoadboardError, match=f"{words}.*--device cpu.*ROADBOARD_MODEL_DEVICE=cpu"):
            Device.named(name)
    assert str(Device.named("cpu")) == "CPU, float32"
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    assert str(Device.named(None)) == "CPU, float32"


def test_other_hardware_is_no_card(monkeypatch, tmp_path):
    fake_nvidia_smi(monkeypatch, tmp_path, None, "13.0")
    plug_in(tmp_path, 0, "0x8086", "0x030000")
    plug_in(tmp_path, 1, "0x10de", "0x060400")  # A bridge.
    assert str(Device.named(None)) == "CPU, float32"
    with pytest.raises(RoadboardError, match="no NVIDIA card"):
        Device.named("cuda")


def test_a_card_that_is_too_old_for_the_build(monkeypatch):
    def fail(*arguments, **options):
        raise torch.AcceleratorError("CUDA error: no kernel image is available for execution on the device")

    answers = {
        "is_available": True,
        "device_count": 1,
        "set_device": None,
        "get_device_name": "Tesla V100",
        "get_device_capability": (7, 0),
        "get_arch_list": ["sm_75", "sm_80"],
    }
    for name, answer in answers.items():
        monkeypatch.setattr(torch.cuda, name, lambda *_, answer=answer: answer)
    monkeypatch.setattr(torch.version, "cuda", "13.0")
    monkeypatch.setattr(torch, "ones", fail)
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)
    with pytest.raises(RoadboardError, match=r"V100.* the card is sm_70.* CUDA 12.6, which needs .* 525"):
        Device.named(None)
    monkeypatch.setenv("LOCAL_WORLD_SIZE", "2")
    with pytest.raises(RoadboardError, match="a GPU of its own"):
        Device.named(None)


def test_tf32_ends_before_the_scores_are_made():
    products = torch.backends.cuda.matmul
    with Device(torch.device("cuda"), is_bf16=True).tf32():
        assert products.fp32_precision == "tf32"
    assert products.fp32_precision != "tf32"
