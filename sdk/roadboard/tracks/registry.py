"""The installed tracks, ours included, from the entry-point group `roadboard.tracks`."""

import functools
import logging
import sys
from collections import defaultdict
from contextlib import redirect_stdout
from importlib.metadata import EntryPoint, entry_points

from roadboard.errors import InvalidLabels, TrackNotInstalled
from roadboard.tracks.base import Track

ENTRY_POINT_GROUP = "roadboard.tracks"
_RESERVED_METRICS = {"weighted", "date", "runtime"}
"""A leaderboard's own columns."""
_RESERVED_SETTINGS = {"format", "sources", "out", "frames", "images", "jobs", "help"}
"""The arguments of `roadboard import`."""

_log = logging.getLogger(__name__)


@functools.cache
def installed_tracks() -> dict[str, Track]:
    """By name, ours first. One that cannot be used is left out with a warning, and harms no other."""
    by_name: defaultdict[str, list[EntryPoint]] = defaultdict(list)
    for entry in sorted(
        entry_points(group=ENTRY_POINT_GROUP), key=lambda e: (not _is_ours(e.module), e.name)
    ):
        by_name[entry.name].append(entry)
    tracks = {}
    for name, entries in by_name.items():
        for entry in entries:
            # Between two strangers, either choice could score a split with the wrong code.
            if len(entries) > 1 and not _is_ours(entry.module):
                _leave_out(entry, "another package has a track of that name")
                continue
            try:
                tracks[name] = _load(entry)
            except (Exception, SystemExit) as error:
                _leave_out(entry, f"{type(error).__name__}: {error}")
    return tracks


def track_named(name: str) -> Track:
    """Raises TrackNotInstalled."""
    if name not in installed_tracks():
        raise TrackNotInstalled(name)
    return installed_tracks()[name]


def import_formats() -> dict[str, Track]:
    """Each track by its formats. Where tracks share a format, any but ours needs `TRACK:FORMAT`."""
    owners: defaultdict[str, list[Track]] = defaultdict(list)
    for track in installed_tracks().values():
        for name in track.import_formats:
            owners[name].append(track)
    return {
        name if len(tracks) == 1 or _is_ours(type(track).__module__) else f"{track.name}:{name}": track
        for name, tracks in owners.items()
        for track in tracks
    }


def track_of_format(format: str) -> tuple[Track, str]:
    """The track, and its own name for a FORMAT or TRACK:FORMAT. Raises InvalidLabels."""
    formats, (track_name, _, own_name) = import_formats(), format.rpartition(":")
    track = installed_tracks().get(track_name) if track_name else formats.get(format)
    if track is None or own_name not in track.import_formats:
        raise InvalidLabels(f'There is no import format "{format}". Choose from: {", ".join(formats)}.')
    return track, own_name


def _is_ours(module: str) -> bool:
    return module.startswith("roadboard.")


def _leave_out(entry: EntryPoint, reason: str) -> None:
    _log.warning('The track "%s" (%s) is left out: %s', entry.name, entry.value, reason)


def _load(entry: EntryPoint) -> Track:
    with redirect_stdout(sys.stderr):  # Standard output may be JSON that a program reads.
        track = entry.load()()
    if not isinstance(track, Track):
        raise TypeError("it is no subclass of roadboard.tracks.Track")
    if track.name != entry.name:
        raise ValueError(f'its name is "{track.name}", and must be that of its entry point')
    if not (track.title and track.metrics and track.import_formats) or isinstance(track.import_formats, str):
        raise ValueError("it needs a title, a list of metrics and a list of import formats")
    options = [setting.name for setting in track.settings]
    options += [setting.opposite[0] for setting in track.settings if setting.opposite]
    _require_names("metrics", [metric.name for metric in track.metrics], _RESERVED_METRICS)
    _require_names("settings", options, _RESERVED_SETTINGS)
    return track


def _require_names(kind: str, names: list[str], reserved: set[str]) -> None:
    for name in names:
        if not name.isidentifier() or name in reserved or names.count(name) > 1:
            raise ValueError(
                f'"{name}" cannot name one of its {kind}. They need different Python identifiers, '
                f"other than {', '.join(sorted(reserved))}"
            )
