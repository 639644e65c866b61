"""ViP-DeepLab's post-processing in plain NumPy and SciPy, as in version 0.1: the kernels' yardstick."""

from itertools import count
from types import SimpleNamespace

import numpy as np
import torch
from scipy import ndimage
from scipy.spatial import KDTree

from roadboard.tracks.panoptic.classes import CLASS_COUNT, THINGS
from roadboard_models.preprocessing import enlarged
from roadboard_models.vip_deeplab.instances import mutual_best
from roadboard_models.vip_deeplab.targets import centre_spread

_IS_THING = np.isin(np.arange(CLASS_COUNT), THINGS)


def with_full_offsets(view):
    full = (enlarged(torch.from_numpy(each), view.classes.shape).numpy() for each in view[2:])
    return type(view)(*view[:2], *full)


class PlainTracks:
    def __init__(self):
        self._new_ids, self._latest = count(1), {}

    def step(self, views, overlaps):
        now = {camera: self._follow(view, self._latest.get(camera)) for camera, view in views.items()}
        joins = []
        for cameras, places in overlaps:
            first, second = both = [now[camera] for camera in cameras]
            seen = [
                each.numbers[tuple((at * each.numbers.shape).astype(np.intp).T)]
                for each, at in zip(both, places, strict=True)
            ]
            shared = _pair_counts(*seen, len(first.ids), len(second.ids))
            joins += [
                ((first.ids, own), (second.ids, other))
                for own, other in mutual_best(shared, first.kinds, second.kinds, 0.5)
            ]
        for pair in joins * 2:
            older = min(ids[number] for ids, number in pair)
            for ids, number in pair:
                ids[number] = ids[number] if older in ids else older
        self._latest |= now
        return {camera: (each.classes, each.ids[each.numbers]) for camera, each in now.items()}

    def _follow(self, view, earlier):
        spread = centre_spread(view.heatmap.shape[1])
        centres = _peaks(view.heatmap, 2 * round(0.8 * spread) + 1)
        numbers = _pointing_at(centres, view.offsets, _IS_THING[view.classes], np.inf)
        kinds = _pair_counts(numbers, view.classes, len(centres) + 1, CLASS_COUNT).argmax(axis=1)
        ids, is_open = np.array([0, *(next(self._new_ids) for _ in centres)]), np.arange(len(kinds)) > 0
        for reach in (0.25, 2) if earlier else ():
            carried = _pointing_at(earlier.centres, view.offsets_back, is_open[numbers], reach * spread)
            shared = _pair_counts(carried, numbers, len(earlier.ids), len(ids))
            for old, new in mutual_best(shared, earlier.kinds, kinds, 0):
                if earlier.ids[old] not in ids:
                    ids[new], is_open[new] = earlier.ids[old], False
        classes = np.where(numbers > 0, kinds[numbers], view.classes)
        return SimpleNamespace(classes=classes, numbers=numbers, centres=centres, kinds=kinds, ids=ids)


def _peaks(heatmap, window):
    is_peak = (heatmap > 0.1) & (heatmap == ndimage.maximum_filter(heatmap, window))
    tops = ndimage.label(is_peak, np.ones((3, 3)))[0][is_peak]
    peaks = np.argwhere(is_peak)[np.unique(tops, return_index=True)[1]]
    return peaks[np.argsort(-heatmap[tuple(peaks.T)], kind="stable")[:200]]


def _pointing_at(centres, offsets, is_wanted, within):
    numbers = np.zeros(is_wanted.shape, np.int32)
    if len(centres):
        goals = np.argwhere(is_wanted) + offsets[:, is_wanted].T
        nearest = KDTree(centres).query(goals, distance_upper_bound=within)[1]
        numbers[is_wanted] = (nearest + 1) % (len(centres) + 1)
    return numbers


def _pair_counts(first, second, rows, columns):
    pairs = first.ravel().astype(np.intp) * columns + second.ravel()
    return np.bincount(pairs, minlength=rows * columns).reshape(rows, columns)
