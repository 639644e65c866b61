from types import SimpleNamespace

import pytest

from roadboard.metrics.metric import Metric
from roadboard_web.filters import interval_axis

SHARE, ERROR = Metric.fraction("iou", "IoU", ""), Metric("mae", "MAE", "", lowest=0, unit="m")


@pytest.mark.parametrize(
    ("metric", "intervals", "axis"),
    [
        (SHARE, [(0.821, 0.841), None, (0.394, 0.408)], (0.39, 0.85)),
        (SHARE, [(1, 1)], (1, 1)),
        (ERROR, [(3.12, 3.94), (5.01, 6.27)], (3.1, 6.3)),
        (ERROR, [(0.012, 0.048)], (0.01, 0.05)),
        (Metric("bias", "Bias", ""), [(-1234, 567)], (-1300, 600)),
        (ERROR, [None], None),
    ],
)
def test_the_axis_holds_every_interval_between_round_ends(metric, intervals, axis):
    entries = [SimpleNamespace(interval=interval) for interval in intervals]
    assert interval_axis(entries, metric) == pytest.approx(axis)
