"""ViP-DeepLab's post-processing, fed with what a perfect network would give."""

from itertools import combinations, groupby

import numpy as np

import roadboard
from roadboard.dataset.images import Images
from roadboard_models.interface import InputFrame
from roadboard_models.training.labels import CLASS_BITS, CLASS_MASK, IGNORED
from roadboard_models.training.waymo_dataset import panoptic_labels
from roadboard_models.vip_deeplab.panorama import Camera, overlaps_of
from roadboard_models.vip_deeplab.targets import centre_spread, targets_of
from roadboard_models.vip_deeplab.tracking import Tracks, View


def ideal_classes(labels):
    return np.where(labels == IGNORED, 0, labels & CLASS_MASK).astype(np.uint8)


def ideal_predictions(truth, stitches):
    """Each frame, its labels and its prediction."""
    images = Images(truth.path) if stitches else None
    tracks, centres = {}, {}
    for (sequence, _), moment in groupby(
        enumerate(truth.frames),
        lambda each: (truth.index["sequence_of_frame"][each[0]], each[1].name.split(",")[0]),
    ):
        frames, labels, views = {}, {}, {}
        for number, frame in moment:
            camera = frame.name.split(",")[1]
            frames[camera], labels[camera] = frame, panoptic_labels(truth, number)
            spread = centre_spread(frame.width)
            own, earlier = targets_of(labels[camera], spread), centres.get((sequence, camera))
            back = None if earlier is None else targets_of(labels[camera], spread, earlier).offsets
            views[camera], centres[sequence, camera] = (
                View(ideal_classes(labels[camera]), own.heatmap, own.offsets, back),
                own.centres,
            )
        input_frames = {
            name: InputFrame(f, images.pixels(f), images.calibration(f))
            for name, f in frames.items()
            if images
        }
        overlaps = (
            overlaps_of({name: Camera.of(input_frame) for name, input_frame in input_frames.items()})
            if stitches
            else []
        )
        for camera, prediction in tracks.setdefault(sequence, Tracks()).step(views, overlaps).items():
            yield frames[camera], labels[camera], prediction


def judge(truth, stitches):
    """The metrics, and each true object's sightings: the moment's number, the camera, and the id it got."""
    out, sightings, moments = truth.path.with_name("ideal.binproto"), {}, {}
    with roadboard.PanopticWriter(out) as writer:
        for frame, labels, prediction in ideal_predictions(truth, stitches):
            timestamp, camera = frame.name.split(",")
            writer.add(frame.sequence, int(timestamp), camera, *prediction)
            sequence = truth.index["sequence_of_frame"][truth.frames.index(frame)]
            moment, is_object = (
                moments.setdefault((sequence, timestamp), len(moments)),
                labels >> CLASS_BITS > 0,
            )
            objects, given = labels[is_object], prediction.instances[is_object]
            for label in np.unique(objects).tolist():
                commonest = int(np.bincount(given[objects == label]).argmax())
                sightings.setdefault((sequence, label), []).append((moment, camera, commonest))
    return roadboard.score(truth, out).metrics, sightings


def links(sightings):
    """Whether the id holds over each step in time, and between cameras; and ids that objects share."""
    pairs = [pair for own in sightings.values() for pair in combinations(own, 2)]
    over_time = [a[2] == b[2] for a, b in pairs if (a[0] + 1, a[1]) == b[:2]]
    across = [a[2] == b[2] for a, b in pairs if a[0] == b[0]]
    given = [(key[0], id_) for key, own in sightings.items() for id_ in {id_ for *_, id_ in own}]
    return over_time, across, len(given) - len(set(given))
