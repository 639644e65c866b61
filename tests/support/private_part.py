"""An obstacle challenge whose test split has a private part."""

import numpy as np

from roadboard_server.jobs import leases
from roadboard_server.jobs.models import PRIVATE_QUEUE
from roadboard_server.organizing.config_sync import apply_challenge
from tests.support.obstacle import as_zip, prepare
from tests.support.world import TEST

NAMES = [f"drive{n}" for n in range(6)]
PRIVATE = ["drive1", "drive2", "drive5"]
PUBLIC = [name for name in NAMES if name not in PRIVATE]
PART = f"{TEST}/private-part"
LISTED = 'private = "private.txt"'


def labels_of(names=NAMES, width=12):
    """A name's last digits decide its labels, and the number of its frames."""
    labels = {}
    for name in names:
        number = int(name.lstrip("abcdefghijklmnopqrstuvwxyz"))
        for frame in range(2 + number % 3):
            label = labels[name, str(frame)] = np.zeros((20, 60), np.uint8)
            label[3 + frame : 13 + frame, number : number + width] = 1
    return labels


def maps_of(public_noise, private_noise, names=NAMES, private=PRIVATE):
    rng = np.random.default_rng(0)
    return {
        key: (label + rng.normal(size=label.shape) * (private_noise if key[0] in private else public_noise))
        for key, label in labels_of(names).items()
    }


def file_of(*noise, **options):
    return as_zip(maps_of(*noise, **options))


def apply(world, folder, keys=LISTED, labels=None, private=PRIVATE, more="", **options):
    """It replaces the splits of the usual challenge."""
    folder = folder / f"setup{len(list(folder.glob('setup*')))}"
    folder.mkdir()
    prepare(labels or labels_of(), folder / "truth", window=2)
    (folder / "private.txt").write_text("".join(f"{name}\n" for name in private))
    (folder / "challenge.toml").write_text(
        'slug = "pvps"\ntitle = "Roads"\nrules = "Be fair"\n'
        f'[splits.test]\ntruth = "truth"\nrank_by = "auprc"\n{keys}\n{more}'
    )
    return apply_challenge(world.site, folder / "challenge.toml", **options)


def claim_private(world, worker="a test", lease_seconds=60):
    with world.site.db.write() as session:
        return leases.claim_next(session, PRIVATE_QUEUE, worker, lease_seconds)


def score_both(world):
    world.score_all()
    while claim := claim_private(world):
        world.finish(claim)
