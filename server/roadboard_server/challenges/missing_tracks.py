"""A split whose track is not installed. Lists still name it, and its own pages say what is wrong."""

import functools
from http import HTTPStatus
from typing import NoReturn

from roadboard.metrics.metric import Metric
from roadboard.tracks.base import Track
from roadboard.tracks.registry import installed_tracks
from roadboard_server.errors import ServiceError


class TrackUnavailable(ServiceError):
    status = HTTPStatus.SERVICE_UNAVAILABLE

    def __init__(self, name: str) -> None:
        super().__init__(
            f'The track "{name}" is not installed on this site, so its splits are unavailable until the '
            "site's host installs it. Their results are kept, and queued submissions wait."
        )


class MissingTrack(Track):
    """Stands in wherever a page or a rule goes through all splits."""

    metric_revision = 0
    """Below any real one, so that no rescoring starts."""

    def __init__(self, name: str) -> None:
        self.name, self.title = name, f"{name} (track not installed)"
        self.task = str(TrackUnavailable(name))
        self.metrics = (Metric("unavailable", "Unavailable", self.task),)

    def _refuse(self, *arguments: object, **keywords: object) -> NoReturn:
        raise TrackUnavailable(self.name)

    import_labels = check = score = compute = _refuse


_stand_in = functools.cache(MissingTrack)


def track_or_stand_in(name: str) -> Track:
    return installed_tracks().get(name) or _stand_in(name)


def require_installed(track: Track) -> None:
    if isinstance(track, MissingTrack):
        raise TrackUnavailable(track.name)
