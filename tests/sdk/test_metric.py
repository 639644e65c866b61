"""A metric's range and format."""

from datetime import UTC, datetime, timedelta

from roadboard.metrics.metric import Metric, units_note
from roadboard.report.charts import record_chart

IOU = Metric.fraction("iou", "IoU", "")
ERROR = Metric("mae", "MAE", "", higher_is_better=False, lowest=0, unit="m")


def test_a_fraction_shows_in_percent_and_an_error_in_its_unit():
    assert [IOU.format(0.035), ERROR.format(3.5), ERROR.format(None)] == ["3.50", "3.50", "n/a"]
    assert [IOU.format_with_unit(0.5), ERROR.format_with_unit(3.5)] == ["50.00", "3.50 m"]
    assert [IOU.format_difference(-0.25), ERROR.format_difference(12)] == ["-25.00", "+12.00"]
    assert ERROR.format_interval((3.1, 3.9)) == "3.10 to 3.90"
    assert IOU.format_compact_interval((0.1, 0.2)) == "10.0\N{EN DASH}20.0"
    assert ERROR.format_compact_interval((-2, -1)) == "-2.00 to -1.00"


def test_only_percentages_are_called_so():
    assert units_note([IOU]) == "Scores are percentages."
    assert units_note([ERROR, IOU]) == "In percent: IoU."
    assert units_note([ERROR]) == ""


def test_the_record_chart_holds_an_unbounded_metric():
    start = datetime(2027, 1, 1, tzinfo=UTC)
    records = [(start, 12.0, "a"), (start + timedelta(1), 3.5, "b")]
    chart = record_chart(ERROR, records, start + timedelta(2))
    assert chart.y_label == "MAE, m"
    assert [text for _, text in chart.y_ticks] == ["0", "5", "10", "15"]
    assert [round(y) for _, y, _ in chart.marks] == [20, 77]
    assert [row[2] for row in chart.rows] == ["12.00", "3.50"]
