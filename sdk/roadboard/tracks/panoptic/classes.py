"""Waymo's classes and cameras."""

from roadboard.tracks.stq.cameras import Cameras
from roadboard.tracks.stq.class_set import VOID, ClassSet

CLASS_NAMES = (
    "undefined",
    "ego vehicle",
    "car",
    "truck",
    "bus",
    "other large vehicle",
    "bicycle",
    "motorcycle",
    "trailer",
    "pedestrian",
    "cyclist",
    "motorcyclist",
    "bird",
    "ground animal",
    "construction cone or pole",
    "pole",
    "pedestrian object",
    "sign",
    "traffic light",
    "building",
    "road",
    "lane marker",
    "road marker",
    "sidewalk",
    "vegetation",
    "sky",
    "ground",
    "dynamic",
    "static",
)
CLASS_COUNT = len(CLASS_NAMES)
UNDEFINED = VOID
THINGS = (2, 3, 4, 5, 8, 9, 10, 11)
# In the order of CLASS_NAMES: vehicles blue, people red, plants green, the built world grey or brown.
_COLOURS = (
    *("#101418", "#3d4466", "#2f6fe0", "#1b3f94", "#2aa5c7", "#6a5acd", "#b5651d", "#8a4fd0"),
    *("#7fb2f0", "#e5383b", "#ff7eb0", "#b0206b", "#b8f2e6", "#d9a066", "#ff8c1a", "#c9ced6"),
    *("#f4b6a0", "#f2d930", "#ffb703", "#6b625c", "#75607f", "#ffffff", "#e3d5f0", "#c98fc0"),
    *("#4c8c3f", "#a9d6f5", "#a8c686", "#2a9d8f", "#8d99a6"),
)
CLASSES = ClassSet(CLASS_NAMES, THINGS, _COLOURS)

CAMERAS = {1: "FRONT", 2: "FRONT_LEFT", 3: "FRONT_RIGHT", 4: "SIDE_LEFT", 5: "SIDE_RIGHT"}


def image_name(timestamp: int, camera: int) -> str:
    return f"{timestamp},{CAMERAS.get(camera, 'UNKNOWN')}"


CAMERA_RIG = Cameras([*CAMERAS.values(), "UNKNOWN"], of_frame=lambda frame: frame.name.rpartition(",")[2])
