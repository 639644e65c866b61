"""A model must not carry anything from one still to the next."""

from types import SimpleNamespace

import numpy as np
import pytest

import roadboard
from roadboard.dataset.frames import Frame
from roadboard_models.inference import write_predictions


@pytest.mark.parametrize(
    ("stills", "expected"), [(False, [["1", "2"], ["3"]]), (True, [["1"], ["2"], ["3"]])]
)
def test_a_model_is_given_each_still_alone(tmp_path, stills, expected):
    given = []

    def predict(input_frames):
        given.append([input_frame.frame.name for input_frame in input_frames])
        return [np.eye(2, dtype=np.float32)] * len(given[-1])

    images = SimpleNamespace(track="obstacle", pixels=lambda _: None, calibration=lambda _: None)
    frames = [Frame(folder, name, 2, 2) for folder, name in ("a1", "a2", "b3")]
    model, info = SimpleNamespace(predict=predict), roadboard.SubmissionInfo()
    write_predictions(model, images, frames, tmp_path / "out", info, stills=stills)
    assert given == expected
