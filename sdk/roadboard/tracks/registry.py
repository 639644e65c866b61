"""The tracks that exist."""

from roadboard.errors import RoadboardError
from roadboard.tracks.base import Track
from roadboard.tracks.obstacle.track import ObstacleTrack
from roadboard.tracks.panoptic.track import PanopticTrack

_ALL: list[Track] = [PanopticTrack(), ObstacleTrack()]

TRACKS = {track.name: track for track in _ALL}
IMPORT_FORMATS = {name: track for track in _ALL for name in track.import_formats}


def track_named(name: str) -> Track:
    if name not in TRACKS:
        raise RoadboardError(f'This version of Roadboard has no track "{name}".')
    return TRACKS[name]
