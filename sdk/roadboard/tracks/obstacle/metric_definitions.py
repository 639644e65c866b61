"""The track's metrics as people see them."""

from roadboard.metrics.metric import Metric

METRICS = (
    Metric.fraction(
        "overall",
        "Overall",
        "Roadboard's own measure: the pixel, component and any video metrics count alike.",
    ),
    Metric.fraction(
        "auroc",
        "AuROC",
        "How often an obstacle pixel scores above a road pixel.",
        group="pixel",
        fewest_sequences=200,
    ),
    Metric.fraction("auprc", "AuPRC", "Average precision of the pixels, over all thresholds.", group="pixel"),
    Metric.fraction(
        "fpr95",
        "FPR95",
        "The share of road pixels flagged when 95% of obstacle pixels are. Lower is better.",
        higher_is_better=False,
        group="pixel",
        fewest_sequences=None,
    ),
    Metric.fraction(
        "siou", "sIoU", "How well each obstacle is outlined, whatever its size.", group="component"
    ),
    Metric.fraction("ppv", "PPV", "How much of each predicted blob lies on an obstacle.", group="component"),
    Metric.fraction(
        "f1", "F1", "Obstacles found against false alarms, over 11 levels of strictness.", group="component"
    ),
    Metric.fraction(
        "vc_star", "VC*", "Video consistency: the harmonic mean of its two halves.", group="video"
    ),
    Metric.fraction(
        "vc_obstacle",
        "VC obstacle",
        "Obstacle pixels that are found in every frame of a window.",
        is_part=True,
    ),
    Metric.fraction(
        "vc_background", "VC road", "Road pixels that are clear in every frame of a window.", is_part=True
    ),
)
VIDEO_METRICS = ("vc_star", "vc_obstacle", "vc_background")
PIXEL_METRICS = ("auroc", "auprc", "fpr95")
"""The only ones that need no threshold."""
OVERALL_WEIGHTS = {"pixel": 1, "component": 1, "video": 1}
COUNT_LABELS = {
    "vc_obstacle_windows": "Windows behind VC obstacle",
    "vc_background_windows": "Windows behind VC road",
}
