"""Where each data set keeps its labels and images, and what the labels' values mean."""

from dataclasses import dataclass

from roadboard.tracks.obstacle.label_values import LabelValues
from roadboard.tracks.obstacle.min_sizes import MinSizes

_OBSTACLE_SIZES, _ANOMALY_SIZES = MinSizes(), MinSizes(predicted=500, true=100)
"""Those of SegmentMeIfYouCan's two tracks."""


@dataclass(frozen=True)
class Layout:
    example: str
    pattern: str
    """Matches the end of a label's path. Its groups other than `frame` are joined by `_` into the sequence.

    The group `half` is left out unless two sequences would then share a name. Without any such groups,
    the sequence has the format's name.
    """
    image_example: str
    image_pattern: str
    values: LabelValues
    min_sizes: MinSizes = _OBSTACLE_SIZES
    smallest_obstacle: int = 0
    curated: bool = False
    """As AsRO: obstacles off the road become void, and sequences without any are dropped."""
    stills: bool = False
    is_generic: bool = False
    """It is no particular data set's: the organizer says what the values are, and if a folder is a video."""


_PICTURE = r"\.(?i:png|jpe?g|webp)"
_APOLLO_FOLDERS = (
    r"(?P<sequence_road>(?i:road)\d+)(?:_(?P<half>(?i:ins|seg)))?[^/]*/{}/(?P<sequence_record>[^/]+)/"
    r"(?P<sequence_word>Camera)[ _](?P<sequence_camera>\d+)/"
)


def _smiyc(other_track: str, frame: str, picture: str, min_sizes: MinSizes) -> Layout:
    """The two tracks have one layout, so only the name of the downloaded folder tells them apart."""
    return Layout(
        f"labels_masks/{frame}_labels_semantic.png",
        rf"(?<!dataset_{other_track}/labels_masks/)(?P<frame>[^/]+)_labels_semantic\.png",
        f"images/{frame}.{picture}",
        rf"(?<!dataset_{other_track}/images/)(?P<frame>[^/]+){_PICTURE}",
        LabelValues(road=[0], obstacle=[1], void=[255]),
        min_sizes,
        stills=True,
    )


LAYOUTS = {
    "masks": Layout(
        "SEQUENCE/FRAME.png",
        r"(?P<sequence>[^/]+)/(?P<frame>[^/]+)\.(?i:png)",
        "SEQUENCE/FRAME.jpg, .png or .webp",
        rf"(?P<sequence>[^/]+)/(?P<frame>[^/]+){_PICTURE}",
        LabelValues(road=[0], obstacle=[1], void=[255]),
        is_generic=True,
    ),
    "sos": Layout(
        "semantic_ood/sequence_001/000008_semantic_ood.png",
        r"(?P<sequence>[^/]+)/(?P<frame>[^/]+)_semantic_ood\.png",
        "raw_data/sequence_001/000008_raw_data.jpg",
        rf"(?P<sequence>[^/]+)/(?P<frame>[^/]+)_raw_data{_PICTURE}",
        LabelValues(road=[0], obstacle=[254], void=[255]),
        smallest_obstacle=225,
    ),
    "lost-and-found": Layout(
        "gtCoarse/test/SCENE/SCENE_000000_000010_gtCoarse_labelIds.png",
        r"(?P<frame>(?P<sequence>[^/]+_\d{6})_\d{6})_gtCoarse_labelIds\.png",
        "leftImg8bit/test/SCENE/SCENE_000000_000010_leftImg8bit.png",
        rf"(?P<frame>(?P<sequence>[^/]+_\d{{6}})_\d{{6}})_leftImg8bit{_PICTURE}",
        LabelValues(road=[1], obstacle=range(2, 201), void=[0, 255]),
        smallest_obstacle=225,
    ),
    "lidar-sod": Layout(
        "test/stadium_3/labels/0000000002.png",
        r"(?P<sequence>[^/]+)/labels/(?P<frame>[^/]+)\.png",
        "test/stadium_3/image/0000000002.png",
        rf"(?P<sequence>[^/]+)/image/(?P<frame>[^/]+){_PICTURE}",
        LabelValues(road=[1], obstacle=range(2, 201), void=[0]),
        smallest_obstacle=100,
    ),
    "apolloscape": Layout(
        "road02_ins/Label/Record022/Camera 5/STEM_bin.png",
        _APOLLO_FOLDERS.format("Label") + r"(?P<frame>[^/]+?)(_bin)?(?<!_instanceIds)\.png",
        "road02_ins/ColorImage/Record022/Camera 5/STEM.jpg",
        _APOLLO_FOLDERS.format("ColorImage") + rf"(?P<frame>[^/]+){_PICTURE}",
        # 200 to 250 occur only in ApolloScape's lane markings, whose files have the same names.
        LabelValues(road=[49], obstacle=[40, 65, 66, 85, 168], void=[*range(200), *range(251, 256)]),
        curated=True,
    ),
    "smiyc-obstacle": _smiyc("AnomalyTrack", "validation_1", "webp", _OBSTACLE_SIZES),
    "smiyc-anomaly": _smiyc("ObstacleTrack", "validation0000", "jpg", _ANOMALY_SIZES),
    "fishyscapes": Layout(
        "0000_04_Maurener_Weg_8_000000_000030_labels.png",
        # A frame has its name in Lost and Found. Those of Fishyscapes Static keep their numbers, or they
        # would get the Cityscapes images into which the anomalies are yet to be pasted.
        r"(?:\d{3,}_(?!frankfurt_|lindau_|munster_))?(?P<frame>[^/]+)_(?:fishy-)?labels\.png",
        "leftImg8bit/test/04_Maurener_Weg_8/04_Maurener_Weg_8_000000_000030_leftImg8bit.png",
        rf"(?P<frame>[^/]+)_leftImg8bit{_PICTURE}",
        LabelValues(road=[0], obstacle=[1], void=[255]),
        _ANOMALY_SIZES,
        stills=True,
    ),
    "road-anomaly": Layout(
        "frames/NAME.labels/labels_semantic.png",
        r"(?P<frame>[^/]+)\.labels/labels_semantic\.png",
        "frames/NAME.webp or .jpg",
        rf"(?P<frame>[^/]+){_PICTURE}",
        LabelValues(road=[0], obstacle=[2], void=[255]),
        _ANOMALY_SIZES,
        stills=True,
    ),
}
