"""Pictures for a challenge's pages."""

import io

from PIL import Image


def saved_picture(image=None, kind="PNG", **options):
    """By default a small PNG, which is not compressed so that its bytes are the same everywhere."""
    if image is None:
        image, options = Image.new("RGB", (16, 9), "teal"), {"compress_level": 0}
    out = io.BytesIO()
    image.save(out, kind, **options)
    return out.getvalue()
