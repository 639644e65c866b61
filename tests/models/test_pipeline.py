"""What runs on which thread, and runs that are cut off."""

import json
import shutil
import threading
from contextlib import closing
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
import torch

import roadboard
from roadboard import RoadboardError
from roadboard.dataset.images import Images
from roadboard.model_catalog import RunSettings
from roadboard_models import preprocessing
from roadboard_models.inference import Resuming, run_model, write_predictions
from roadboard_models.prefetch import prefetch_map
from roadboard_models.random_baseline import RandomScores
from roadboard_models.registry import ModelContext
from roadboard_models.transfers import to_device, to_host
from roadboard_models.unfinished import Unfinished
from tests.support.tiny_models import CPU, load
from tests.support.toy_roads import prepare_roads


def run(roads, out, settings=None, cut_after=None, model_context=CPU):
    """What it told of an earlier run. Ctrl-C comes once `cut_after` frames are written."""
    images, told = Images(roads.path), []

    def progress(fraction):
        if cut_after and round(fraction * len(images.frames)) == cut_after:
            raise KeyboardInterrupt

    settings = settings or RunSettings("random")
    run_model(
        settings, images, images.frames, out, model_context, None, progress, resuming=Resuming(told.append)
    )
    return "".join(told)


def cut(*arguments, cut_after=8):
    with pytest.raises(KeyboardInterrupt):
        run(*arguments, cut_after=cut_after)


def test_the_feeding_thread_neither_scales_nor_finishes_frames(mask2former, roads, tmp_path, monkeypatch):
    images, model, threads = Images(roads.path), load("energy", mask2former, width=96), []

    def noting(work):
        return lambda *arguments, **options: (
            threads.append(threading.get_ident()) or work(*arguments, **options)
        )

    monkeypatch.setattr(preprocessing, "interpolate", noting(preprocessing.interpolate))
    monkeypatch.setattr(preprocessing, "to_host", lambda tensor: noting(to_host(tensor)))
    unscored = SimpleNamespace(input_size=model.input_size)
    unscored.predict = lambda input_frames: (
        preprocessing.to_host(preprocessing.as_input([each], (96, 96), CPU.device)[0, 0])
        for each in input_frames
    )
    write_predictions(unscored, images, images.frames, tmp_path / "out", roadboard.SubmissionInfo())
    assert len(threads) == 2 * len(images.frames)
    assert threading.get_ident() not in threads


def test_loading_threads_leave_the_networks_threads_alone():
    torch.set_num_threads(3)
    try:
        assert set(prefetch_map(lambda _: torch.get_num_threads(), range(4), 2)) == {1}
        assert torch.get_num_threads() == 3
    finally:
        torch.set_num_threads(1)


def test_ctrl_c_keeps_every_sequence_that_the_model_had_finished(roads, tmp_path, monkeypatch):
    run(roads, tmp_path / "uncut")
    whole = RandomScores.predict

    def predict(self, input_frames):
        for input_frame in input_frames:
            if input_frame.frame.key == ("road102", "001"):
                raise KeyboardInterrupt
            yield from whole(self, [input_frame])

    with monkeypatch.context() as patch:
        patch.setattr(RandomScores, "predict", predict)
        cut(roads, tmp_path / "out", cut_after=None)
    assert not (tmp_path / "out").exists()
    assert run(roads, tmp_path / "out") == "Going on after 6 of 18 images"
    assert (tmp_path / "out").read_bytes() == (tmp_path / "uncut").read_bytes()
    assert sorted(path.name for path in tmp_path.iterdir()) == ["out", "uncut"]


@pytest.mark.parametrize(
    ("name", "damage", "kept"),
    [
        ("out.partial", lambda data: data[: len(data) // 2], 3),
        ("out.partial", lambda data: data[:40_000] + bytes(99) + data[40_099:], 3),
        ("out.partial", lambda data: b"", 0),
        ("out.partial.journal", lambda data: data[:-1], 6),
        ("out.partial.journal", lambda data: data + bytes(99), 9),
    ],
)
def test_a_power_cut_costs_only_what_did_not_reach_the_disk(roads, tmp_path, name, damage, kept):
    run(roads, tmp_path / "uncut")
    cut(roads, tmp_path / "out", cut_after=10)
    (tmp_path / name).write_bytes(damage((tmp_path / name).read_bytes()))
    assert run(roads, tmp_path / "out") == f"Going on after {kept} of 18 images" * bool(kept)
    assert (tmp_path / "out").read_bytes() == (tmp_path / "uncut").read_bytes()


def test_only_the_same_run_goes_on(mask2former, tmp_path):
    roads, others = (
        prepare_roads(tmp_path / name, 2, 1, scale=scale) for name, scale in (("a", 1), ("b", 2))
    )
    weights = shutil.copytree(mask2former, tmp_path / "weights")
    settings, out = RunSettings("energy", str(weights)), tmp_path / "out"

    def change_a_weight():
        data = bytearray(Path(weights, "model.safetensors").read_bytes())
        data[-4] ^= 1
        Path(weights, "model.safetensors").write_bytes(data)

    def change_the_architecture():
        config = json.loads(Path(weights, "config.json").read_text())
        config["architecture"]["mask2former"]["activation_function"] = "gelu"
        Path(weights, "config.json").write_text(json.dumps(config))

    for change, other in [
        (change_a_weight, {}),
        (change_the_architecture, {}),
        (None, {"roads": others}),
        (None, {"settings": RunSettings("entropy", str(weights))}),
        (None, {"settings": RunSettings("energy", str(weights), batch_size=2)}),
        (None, {"model_context": ModelContext(CPU.device.named("cpu-bf16"))}),
    ]:
        cut(roads, out, settings, cut_after=1)
        if change:
            change()
        assert run(**{"roads": roads, "out": out, "settings": settings} | other).startswith("Starting again")
    cut(roads, out, settings, cut_after=1)
    assert run(roads, out, settings) == "Going on after 1 of 2 images"


def test_two_runs_cannot_write_one_file(roads, tmp_path):
    with (
        closing(Unfinished(tmp_path / "out.partial", "", b"")),
        pytest.raises(RoadboardError, match="Another run"),
    ):
        run(roads, tmp_path / "out")


def test_copies_keep_their_order_with_the_work_between_them():
    if not torch.cuda.is_available():
        pytest.skip("there is no CUDA device")
    place = torch.device("cuda", 0)
    arrivals = [to_host(to_device(torch.full((2048, 2048), float(n)), place).mul(2).T) for n in range(32)]
    assert [np.unique(arrived()).tolist() for arrived in arrivals] == [[2 * n] for n in range(32)]
