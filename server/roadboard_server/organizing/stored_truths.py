"""Puts ground truth in the blob store for an action, and takes it out again if that is not done."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from roadboard.dataset.images import Images
from roadboard.dataset.truth import Truth
from roadboard.errors import RoadboardError
from roadboard_server.challenges.image_store import image_keys, store_images
from roadboard_server.challenges.truth_store import remove_unless_used, store_truth, truth_keys
from roadboard_server.challenges.watching import watched_by
from roadboard_server.site import Site


@contextmanager
def storing(site: Site) -> Iterator[Callable[[Truth], str | None]]:
    """Gives a slow function to call before the transaction. It returns the hash of any images."""
    added: list[str] = []

    def store(truth: Truth) -> str | None:
        images = Images.beside(truth.path)
        keys = [*truth_keys(truth.hash), *(image_keys(images.hash) if images else ())]
        added.extend(key for key in keys if not site.blobs.exists(key))
        store_truth(site.blobs, truth)
        return store_images(site.blobs, truth)

    try:
        yield store
    except RoadboardError:
        with watched_by(None):  # Tidying up is not the action that is previewed.
            for key in added:
                remove_unless_used(site, key)
        raise
