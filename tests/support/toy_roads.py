"""Toy driving clips: sky, grass, a road and a moving car, and objects that belong to none of those."""

import imagecodecs
import numpy as np

import roadboard
from tests.support.obstacle import as_files, write_folder
from tests.support.panoptic import write

SKY, GRASS, ROAD, CAR = CLASSES = range(4)
SIDE = 64
_COLOURS = np.array([(120, 170, 240), (50, 150, 60), (105, 105, 110), (210, 40, 40)])


def toy_frame(clip, time):
    """Its pixels and classes."""
    layout, noise = np.random.default_rng(clip), np.random.default_rng([clip, time])
    horizon, verge, top, left, speed = layout.integers((12, 6, 30, 0, 2), (24, 16, 46, 20, 6))
    classes = np.full((SIDE, SIDE), ROAD, np.uint8)
    classes[:, :verge] = GRASS
    classes[:horizon] = SKY
    left = (left + speed * time) % 44
    classes[top : top + 14, left : left + 20] = CAR
    return (_COLOURS[classes] + noise.normal(0, 6, (SIDE, SIDE, 3))).clip(0, 255).astype(np.uint8), classes


def write_clips(folder, clips=6, length=4):
    for clip in range(clips):
        for time in range(length):
            for kind, image in zip(("images", "labels"), toy_frame(clip, time), strict=True):
                write(folder / kind / f"clip{clip}/{time}.png", imagecodecs.png_encode(image))
    return folder


def write_outliers(folder, count=24):
    """Plain discs of any colour."""
    generator = np.random.default_rng(1)
    disc = np.hypot(*(np.mgrid[:32, :32] - 15.5)) < 14
    for number in range(count):
        pixels = generator.integers(0, 256, 3) + generator.normal(0, 6, (32, 32, 3))
        write(folder / f"images/{number}.png", imagecodecs.png_encode(pixels.clip(0, 255).astype(np.uint8)))
        write(folder / f"masks/{number}.png", imagecodecs.png_encode(disc.astype(np.uint8) * 255))
    return folder


def prepare_roads(out, clips=6, length=3, first_clip=100, scale=1):
    """A split with its images. Its obstacles are boxes, in colours that no training frame has."""
    colours = [(230, 200, 40), (150, 60, 190), (240, 240, 240), (20, 20, 20), (250, 140, 190), (150, 100, 50)]
    labels = {}
    for clip in range(first_clip, first_clip + clips):
        for time in range(length):
            pixels, classes = toy_frame(clip, time)
            box = np.s_[46:60, 26 + 3 * time : 42 + 3 * time]
            pixels[box] = colours[clip % len(colours)]
            label = np.where(classes == SKY, 255, 0).astype(np.uint8)
            label[box] = 1
            pixels, label = (image.repeat(scale, 0).repeat(scale, 1) for image in (pixels, label))
            labels[f"road{clip}", f"{time:03}"] = label
            write(
                out.with_name(f"{out.name}-images") / f"road{clip}/{time:03}.png",
                imagecodecs.png_encode(pixels),
            )
    source = write_folder(out.with_name(f"{out.name}-labels"), as_files(labels))
    images = out.with_name(f"{out.name}-images")
    return roadboard.import_labels("masks", source, out, images=images, settings={"window": 2}, stills=False)
