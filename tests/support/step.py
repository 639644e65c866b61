"""Small videos in KITTI-STEP's encoding, and STQ by its definition, pixel by pixel."""

import io
import math
from collections import Counter

import numpy as np
from PIL import Image

import roadboard
from tests.support.panoptic import write

ROAD, SKY, PERSON, CAR, VOID = 0, 10, 11, 13, 255


def rgb(classes, ids=0):
    classes, ids = np.broadcast_arrays(np.atleast_2d(classes), ids)
    return np.stack([classes, ids >> 8, ids & 255], axis=-1).astype(np.uint8)


def png(image, **options):
    out = io.BytesIO()
    (image if isinstance(image, Image.Image) else Image.fromarray(image)).save(out, "PNG", **options)
    return out.getvalue()


def png_files(video, encode=png):
    return {f"{name}.png": encode(image) for name, image in video.items()}


def save(folder, video, encode=png):
    for name, data in png_files(video, encode).items():
        write(folder / name, data)
    return folder


def prepare(folder, video, classes=None):
    labels = save(folder.with_name(f"{folder.name} labels"), video)
    return roadboard.import_labels("step", labels, folder, settings=classes and {"classes": classes})


def street(sequences=1, shift=0, car_ids=(300, 300, 300), prefix="drive"):
    """A car that drives past a person. Each sequence has its own horizon."""
    video = {}
    for sequence in range(sequences):
        for time, car_id in enumerate(car_ids):
            image = rgb(np.full((24, 40), ROAD))
            image[: 3 + sequence] = rgb(SKY)
            image[12:20, 2 + shift + 4 * time : 12 + shift + 4 * time] = rgb(CAR, car_id)
            image[10:22, 34:37] = rgb(PERSON, 1)
            video[f"{prefix}{sequence}/{time:06}"] = image
    return video


def oracle(truth, predicted, things, void):
    confusion, true_areas, predicted_areas, shared = Counter(), Counter(), Counter(), Counter()
    for name, image in truth.items():
        sequence = name.split("/")[0]
        for true, guess in zip(
            *(each.reshape(-1, 3).tolist() for each in (image, predicted[name])), strict=True
        ):
            if true[0] != void:
                confusion[true[0], guess[0]] += 1
            if true[0] in things and true[1:] == [0, 0]:
                continue
            true_track, track = (sequence, *true), (sequence, *guess)
            if true[0] in things:
                true_areas[true_track] += 1
            if guess[0] in things:
                predicted_areas[track] += 1
            if true[0] in things and guess[0] in things:
                shared[true_track, track] += 1
    aq = sum(
        area / true_areas[true] * area / (true_areas[true] + predicted_areas[track] - area)
        for (true, track), area in shared.items()
    ) / max(len(true_areas), 1)
    ious = [
        confusion[value, value] / sum(area for pair, area in confusion.items() if value in pair)
        for value in {value for pair in confusion for value in pair}
    ]
    miou = sum(ious) / len(ious) if ious else None
    return {"stq": None if miou is None else math.sqrt(aq * miou), "aq": aq, "miou": miou}
