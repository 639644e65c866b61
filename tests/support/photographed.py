"""An obstacle split with camera images, whose colour gives them away in any picture."""

import imagecodecs
import numpy as np

import roadboard
from roadboard.dataset.images import decode_image
from tests.support import obstacle

LABEL = np.zeros((60, 90), np.uint8)
LABEL[20:32, 20:32], LABEL[:8] = 1, 255
KEYS = [("drive", str(number)) for number in range(5)]


def photo(green=200):
    """Stripes, which also show where the photo is turned grey."""
    image = np.zeros((*LABEL.shape, 3), np.uint8)
    image[:, np.arange(LABEL.shape[1]) % 6 < 3] = 0, green, 0
    return image


def maps(keys=KEYS):
    """The third frame misses its obstacle, and has a false alarm."""
    found = {key: np.where(LABEL == 1, 0.75, 0.25).astype(np.float32) for key in keys}
    found[keys[2]] = np.roll(found[keys[2]], 40, axis=1)
    return found


def prepare(out, image=None, keys=KEYS):
    folders = {}
    for name, pixels in (("labels", LABEL), ("images", image)):
        if pixels is not None:
            files = {f"{sequence}/{frame}.png": imagecodecs.png_encode(pixels) for sequence, frame in keys}
            folders[name] = obstacle.write_folder(out.with_name(f"{out.name}-{name}"), files)
    images = folders.get("images", ())
    return roadboard.import_labels("masks", folders["labels"], out, images=images, stills=False)


def greens(data):
    """The strongest pure green in a picture, or 0. To the nearest 50, since a page's pictures are lossy."""
    pixels = decode_image(data)
    pure = pixels[..., 1][(pixels[..., 0] < 10) & (pixels[..., 2] < 10)]
    return 50 * round(int(pure.max(initial=0)) / 50)
