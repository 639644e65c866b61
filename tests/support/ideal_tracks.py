"""ViP-DeepLab's post-processing, fed with what a perfect network would give."""

from itertools import groupby

import numpy as np

import roadboard
from roadboard.images import Images
from roadboard_worker.models.interface import Shot
from roadboard_worker.models.training.labels import CLASS_BITS, CLASS_MASK, IGNORED
from roadboard_worker.models.training.waymo_dataset import panoptic_labels
from roadboard_worker.models.vip.panorama import Camera, overlaps_of
from roadboard_worker.models.vip.targets import targets_of
from roadboard_worker.models.vip.tracks import Tracks, View


def ideal_predictions(truth, stitches):
    """Each frame, its labels and its prediction."""
    images = Images(truth.path) if stitches else None
    tracks, centres = {}, {}
    for (sequence, _), moment in groupby(
        enumerate(truth.frames), lambda each: (truth.index["sequence_of_frame"][each[0]], each[1].name.split(",")[0])
    ):
        frames, labels, views = {}, {}, {}
        for number, frame in moment:
            camera = frame.name.split(",")[1]
            frames[camera], labels[camera] = frame, panoptic_labels(truth, number)
            own, earlier = targets_of(labels[camera]), centres.get((sequence, camera))
            classes = np.where(labels[camera] == IGNORED, 0, labels[camera] & CLASS_MASK)
            back = None if earlier is None else targets_of(labels[camera], earlier).offsets
            views[camera], centres[sequence, camera] = View(classes, own.heatmap, own.offsets, back), own.centres
        shots = {name: Shot(f, images.pixels(f), images.calibration(f)) for name, f in frames.items() if images}
        overlaps = overlaps_of({name: Camera.of(shot) for name, shot in shots.items()}) if stitches else []
        for camera, prediction in tracks.setdefault(sequence, Tracks()).step(views, overlaps).items():
            yield frames[camera], labels[camera], prediction


def judge(truth, stitches):
    """The metrics, and for each true object the ids that most of its pixels got, by image."""
    out, ids = truth.path.with_name("ideal.binproto"), {}
    with roadboard.PanopticWriter(out) as writer:
        for frame, labels, prediction in ideal_predictions(truth, stitches):
            timestamp, camera = frame.name.split(",")
            writer.add(frame.sequence, int(timestamp), camera, *prediction)
            sequence = truth.index["sequence_of_frame"][truth.frames.index(frame)]
            is_object = labels >> CLASS_BITS > 0
            objects, given = labels[is_object], prediction.instances[is_object]
            for label in np.unique(objects):
                ids.setdefault((sequence, int(label)), []).append(int(np.bincount(given[objects == label]).argmax()))
    return roadboard.score(truth, out).metrics, ids


def joined_and_merged(ids):
    """Of the objects in several images, how many kept one id; how many there are; and ids that objects share."""
    repeated = [own for own in ids.values() if len(own) > 1]
    given = [(sequence, id_) for (sequence, _), own in ids.items() for id_ in set(own)]
    return sum(len(set(own)) == 1 for own in repeated), len(repeated), len(given) - len(set(given))
