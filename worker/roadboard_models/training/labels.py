"""What the values in a training label mean. Above its class's bits, one may hold the number of an object."""

CLASS_BITS = 8
CLASS_MASK = (1 << CLASS_BITS) - 1
OUTLIER, IGNORED = 254, 255

CITYSCAPES_CLASSES = {
    7: "road",
    8: "sidewalk",
    11: "building",
    12: "wall",
    13: "fence",
    17: "pole",
    19: "traffic light",
    20: "traffic sign",
    21: "vegetation",
    22: "terrain",
    23: "sky",
    24: "person",
    25: "rider",
    26: "car",
    27: "truck",
    28: "bus",
    31: "train",
    32: "motorcycle",
    33: "bicycle",
}
"""By label id, in the order of the train ids."""
