"""A split's camera images in the blob store. The reference models and the drawing jobs read them."""

from roadboard.dataset.images import IMAGE_FILES, IMAGE_INDEX, Images
from roadboard.dataset.truth import Truth
from roadboard_server.storage.base import BlobStore


def image_keys(images_hash: str) -> list[str]:
    return [f"images/{images_hash}/{name}" for name in (IMAGE_FILES, IMAGE_INDEX)]


def store_images(blobs: BlobStore, truth: Truth) -> str | None:
    """The hash of those that lie beside the truth, if any do. Slow, so call it outside of a transaction."""
    images = Images.beside(truth.path)
    if images is None:
        return None
    images.require_all(truth.frames)
    if not are_stored(blobs, images.hash):
        images.verify()
        for key in image_keys(images.hash):
            blobs.put_copy(images.path / key.rpartition("/")[2], key)
    return images.hash


def are_stored(blobs: BlobStore, images_hash: str) -> bool:
    return all(map(blobs.exists, image_keys(images_hash)))


def fetch_images(blobs: BlobStore, images_hash: str) -> Images:
    return Images([blobs.cached(key) for key in image_keys(images_hash)][-1].parent)
