"""Where each data set keeps its labels and images, and what the labels' values mean."""

from collections.abc import Collection
from dataclasses import dataclass


@dataclass(frozen=True)
class Layout:
    example: str
    pattern: str
    """Matches the end of a label's path. Its groups that start with `sequence` are joined by `_`."""
    image_example: str
    image_pattern: str
    road: Collection[int]
    obstacle: Collection[int]
    void: Collection[int]
    smallest_obstacle: int = 0
    curated: bool = False
    """As AsRO: obstacles off the road become void, and sequences without any are dropped."""
    may_be_stills: bool = False
    """Nothing in its names says that a folder is a video."""


_PICTURE = r"\.(?i:png|jpe?g|webp)"
_APOLLO_FOLDERS = (
    r"(?P<sequence_road>(?i:road)\d+)[^/]*/{}/(?P<sequence_record>[^/]+)/"
    r"(?P<sequence_word>Camera)[ _](?P<sequence_camera>\d+)/"
)

LAYOUTS = {
    "masks": Layout(
        "SEQUENCE/FRAME.png",
        r"(?P<sequence>[^/]+)/(?P<frame>[^/]+)\.(?i:png)",
        "SEQUENCE/FRAME.jpg, .png or .webp",
        rf"(?P<sequence>[^/]+)/(?P<frame>[^/]+){_PICTURE}",
        road=[0],
        obstacle=[1],
        void=[255],
        may_be_stills=True,
    ),
    "sos": Layout(
        "semantic_ood/sequence_001/000008_semantic_ood.png",
        r"(?P<sequence>[^/]+)/(?P<frame>[^/]+)_semantic_ood\.png",
        "raw_data/sequence_001/000008_raw_data.jpg",
        rf"(?P<sequence>[^/]+)/(?P<frame>[^/]+)_raw_data{_PICTURE}",
        road=[0],
        obstacle=[254],
        void=[255],
        smallest_obstacle=225,
    ),
    "lost-and-found": Layout(
        "gtCoarse/test/SCENE/SCENE_000000_000010_gtCoarse_labelIds.png",
        r"(?P<frame>(?P<sequence>[^/]+_\d{6})_\d{6})_gtCoarse_labelIds\.png",
        "leftImg8bit/test/SCENE/SCENE_000000_000010_leftImg8bit.png",
        rf"(?P<frame>(?P<sequence>[^/]+_\d{{6}})_\d{{6}})_leftImg8bit{_PICTURE}",
        road=[1],
        obstacle=range(2, 201),
        void=[0, 255],
        smallest_obstacle=225,
    ),
    "lidar-sod": Layout(
        "test/stadium_3/labels/0000000002.png",
        r"(?P<sequence>[^/]+)/labels/(?P<frame>[^/]+)\.png",
        "test/stadium_3/image/0000000002.png",
        rf"(?P<sequence>[^/]+)/image/(?P<frame>[^/]+){_PICTURE}",
        road=[1],
        obstacle=range(2, 201),
        void=[0],
        smallest_obstacle=100,
    ),
    "apolloscape": Layout(
        "road02_ins/Label/Record022/Camera 5/STEM_bin.png",
        _APOLLO_FOLDERS.format("Label") + r"(?P<frame>[^/]+?)(_bin)?(?<!_instanceIds)\.png",
        "road02_ins/ColorImage/Record022/Camera 5/STEM.jpg",
        _APOLLO_FOLDERS.format("ColorImage") + rf"(?P<frame>[^/]+){_PICTURE}",
        road=[49],
        obstacle=[40, 65, 66, 85, 168],
        # 200 to 250 occur only in ApolloScape's lane markings, whose files have the same names.
        void=[*range(200), *range(251, 256)],
        curated=True,
    ),
}
