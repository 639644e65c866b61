"""An obstacle challenge, and maps at a quarter of its frames' width."""

import numpy as np

from tests.support.obstacle import as_zip, prepare

ROADS = "/api/v1/challenges/roads"
HIDDEN, PUBLIC = f"{ROADS}/splits/hidden", f"{ROADS}/splits/public"
SMALL = np.pad(np.ones((4, 4), np.float32), ((2, 4), (3, 8)))
LABEL = SMALL.repeat(4, 0).repeat(4, 1)
"""Enlarged bilinearly, SMALL is higher in every pixel of the obstacle than on the road."""


def prepare_roads(split, out, label=LABEL):
    return prepare({(split, str(frame)): label for frame in range(2)}, out, window=2)


def write_roads(folder):
    prepare_roads("hidden", folder / "hidden")
    prepare_roads("public", folder / "public", LABEL[::-1])
    (folder / "roads.toml").write_text(
        'slug = "roads"\ntitle = "Roads"\n[splits.hidden]\ntruth = "hidden"\n'
        '[splits.public]\ntruth = "public"\nlabels = "public"\n'
    )
    return folder / "roads.toml"


def join_roads(person):
    person.do("POST", f"{ROADS}/teams", name="Team", accept_rules=True)
    return person


def zipped_maps(split="hidden", scores=SMALL):
    return as_zip({(split, str(frame)): scores for frame in range(2)})
