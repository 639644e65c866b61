"""Where the cameras' views overlap on a panorama.

The panorama is a sphere around the cameras. They are a hand's breadth apart, so only things at its radius
line up exactly: something 5 m away is about a degree off.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from itertools import combinations
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from roadboard.errors import RoadboardError
from roadboard_models.interface import InputFrame

RADIUS_METRES = 20.0
_SAMPLES_PER_DEGREE = 20
_LENS_REACH = 1.3
"""Further out than this many half-images, the lens polynomial folds the world back into the picture."""


@dataclass(frozen=True, eq=False)
class Camera:
    intrinsic: NDArray[Any]
    extrinsic: NDArray[Any]
    size: NDArray[Any]
    """Height and width."""

    @classmethod
    def of(cls, input_frame: InputFrame) -> "Camera":
        try:
            given = input_frame.calibration or {}
            intrinsic, extrinsic = (np.array(given[name], float) for name in ("intrinsic", "extrinsic"))
            return cls(intrinsic.reshape(9), extrinsic.reshape(4, 4), np.array(input_frame.pixels.shape[:2]))
        except (KeyError, ValueError, TypeError):
            raise RoadboardError(
                f"{input_frame.frame} has no camera calibration, which stitching needs. "
                "With Waymo's v2 files, give both camera_image and camera_calibration to "
                "`roadboard import --images`."
            ) from None

    def project(self, points: NDArray[Any]) -> tuple[NDArray[Any], NDArray[np.bool_]]:
        """Rows and columns as fractions of the image, of points around the vehicle; and which it sees."""
        f_u, f_v, c_u, c_v, k1, k2, p1, p2, k3 = self.intrinsic
        ahead, left, up = ((points - self.extrinsic[:3, 3]) @ self.extrinsic[:3, :3]).T
        u, v = (-side / np.maximum(ahead, 1e-6) for side in (left, up))
        corner = np.hypot(max(c_u, self.size[1] - c_u) / f_u, max(c_v, self.size[0] - c_v) / f_v)
        square = u**2 + v**2
        radial = 1 + k1 * square + k2 * square**2 + k3 * square**3
        column = f_u * (u * radial + 2 * p1 * u * v + p2 * (square + 2 * u**2)) + c_u
        row = f_v * (v * radial + 2 * p2 * u * v + p1 * (square + 2 * v**2)) + c_v
        places = np.stack([row, column], axis=1) / self.size
        is_inside = ((places >= 0) & (places < 1)).all(axis=1)
        return places, is_inside & (ahead > 0) & (square < (_LENS_REACH * corner) ** 2)


class Overlap(NamedTuple):
    cameras: tuple[str, str]
    places: tuple[NDArray[Any], NDArray[Any]]
    """Where each of the two sees the panorama's points that both see."""


def overlaps_of(cameras: Mapping[str, Camera]) -> list[Overlap]:
    middle = np.mean([camera.extrinsic[:3, 3] for camera in cameras.values()], axis=0)

    def on_sphere(degrees: NDArray[Any]) -> NDArray[Any]:
        up, around = np.radians(degrees).T
        directions = np.stack([np.cos(up) * np.cos(around), np.cos(up) * np.sin(around), np.sin(up)], axis=1)
        return np.asarray(middle + RADIUS_METRES * directions)

    # Whole degrees first, so that only the few that two cameras share are sampled finely.
    degrees = np.moveaxis(np.mgrid[-90:90, -180:180], 0, -1)
    within = (np.argwhere(np.ones((_SAMPLES_PER_DEGREE,) * 2)) + 0.5) / _SAMPLES_PER_DEGREE
    sphere = on_sphere(degrees.reshape(-1, 2) + 0.5)
    views = {name: camera.project(sphere)[1].reshape(degrees.shape[:2]) for name, camera in cameras.items()}
    overlaps = []
    for names in combinations(sorted(cameras), 2):
        near = [ndimage.maximum_filter(views[name], 3, mode="wrap") for name in names]
        points = on_sphere((degrees[near[0] & near[1]][:, None] + within).reshape(-1, 2))
        (first, in_first), (second, in_second) = (cameras[name].project(points) for name in names)
        if (in_both := in_first & in_second).any():
            overlaps.append(Overlap(names, (first[in_both], second[in_both])))
    return overlaps
