"""A machine whose NVIDIA card PyTorch does not see."""


def fake_nvidia_smi(monkeypatch, folder, line, cuda):
    """With no `line` it fails, as it does without a driver."""
    (folder / "nvidia-smi").write_text(f"#!/bin/sh\necho '{line}'\n" if line else "#!/bin/sh\nexit 9\n")
    (folder / "nvidia-smi").chmod(0o755)
    monkeypatch.setenv("PATH", str(folder))
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)
    monkeypatch.setattr("roadboard_models.nvidia.PCI_DEVICES", folder / "bus")
    monkeypatch.setattr("torch.cuda.is_available", lambda: False)
    monkeypatch.setattr("torch.version.cuda", cuda)
