"""The tracks, and the interface for writing one in another package. docs/tracks.md has the recipe."""

from roadboard.dataset.frames import Frame
from roadboard.dataset.images import FoundImage, camera_images
from roadboard.dataset.source_files import find_frame_files
from roadboard.dataset.truth import Truth, writing_truth
from roadboard.errors import InvalidLabels, Problem
from roadboard.formats.npy import decode_npy
from roadboard.metrics.metric import Metric
from roadboard.submission.frame_files import read_frame_files
from roadboard.submission.reader import ReadOptions, Receipt
from roadboard.tracks.base import ImportRequest, Setting, Track
from roadboard.tracks.diagnostics import Curve, Figure, Gallery, GallerySection, Picture, Table
from roadboard.tracks.result import Result, Scores, Statistics, ratio

__all__ = [
    "Curve",
    "Figure",
    "FoundImage",
    "Frame",
    "Gallery",
    "GallerySection",
    "ImportRequest",
    "InvalidLabels",
    "Metric",
    "Picture",
    "Problem",
    "ReadOptions",
    "Receipt",
    "Result",
    "Scores",
    "Setting",
    "Statistics",
    "Table",
    "Track",
    "Truth",
    "camera_images",
    "decode_npy",
    "find_frame_files",
    "ratio",
    "read_frame_files",
    "writing_truth",
]
