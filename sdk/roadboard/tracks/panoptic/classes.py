"""Waymo's classes and cameras."""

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
UNDEFINED = 0
THINGS = (2, 3, 4, 5, 8, 9, 10, 11)

CAMERAS = {1: "FRONT", 2: "FRONT_LEFT", 3: "FRONT_RIGHT", 4: "SIDE_LEFT", 5: "SIDE_RIGHT"}


def image_name(timestamp: int, camera: int) -> str:
    return f"{timestamp},{CAMERAS.get(camera, 'UNKNOWN')}"


NO_TRACK = 0
"""In place of a track. Class 0 is no thing, so this is no real one."""
