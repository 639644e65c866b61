"""Small obstacle data sets, and methods of known quality on them."""

import numpy as np

from tests.support.obstacle import as_files, prepare, write_folder


def labels_of(sequences, shift=0):
    label = np.zeros((24, 32), np.uint8)
    label[8:16, 4 + shift : 14 + shift] = 1
    return {(f"drive{number}", str(frame)): label for number in range(sequences) for frame in range(2)}


def data_set(folder, sequences=6, shift=0, stills=False, **settings):
    labels = labels_of(sequences, shift)
    return prepare(labels, folder, stills, **({} if stills else {"window": 2}), **settings)


def predictions(folder, noise, sequences=6, shift=0, step=1):
    random = np.random.default_rng(round(100 * noise))
    maps = {
        key: (label + noise * random.normal(size=label.shape)).astype(np.float32)[::step, ::step]
        for key, label in labels_of(sequences, shift).items()
    }
    return write_folder(folder, as_files(maps))
