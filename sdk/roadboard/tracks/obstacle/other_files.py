"""Says what a file is that holds no score map, and how to save one."""

from roadboard.errors import Problem

FORMS = ".npy, .npz, HDF5, PNG or TIFF"
_SAVE = "In their place, save the scores with `np.save(path, scores)`"
_PICTURES = f"pictures, which may have lost the scores to colours or compression. {_SAVE}"
_KINDS = {
    "PyTorch": (
        "Files from torch.save, which are never loaded since they can run code. "
        "In their place, save the scores with `np.save(path, scores.detach().float().cpu().numpy())`"
    ),
    "pickle": f"Pickles, which are never loaded since they can run code. {_SAVE}",
    "text": f"Text tables, as from np.savetxt, or other text in place of a score map. {_SAVE}",
    "MATLAB": f"MATLAB files. {_SAVE}, or in MATLAB with `imwrite(im2uint16(scores), path)` as a PNG",
    **{kind: f"{kind} files. {_SAVE}" for kind in ("safetensors", "OpenEXR", "Netpbm", "BMP", "PDF")},
    **{kind: f"{kind} {_PICTURES}" for kind in ("JPEG", "WebP", "GIF")},
}
OTHER_TYPES = _KINDS.keys()
"""By `file_types.file_type`."""
PREVIEW_TYPES = {"JPEG", "WebP", "GIF", "PDF", "text"}
"""These often lie beside the maps, and are then no error."""


class NoScoreMap(Problem):
    """A whole file of something else, such as a plot."""


def other_file(kind: str) -> NoScoreMap:
    return NoScoreMap(_KINDS[kind])


def unknown_file(detail: str = "") -> Problem:
    return Problem(f"Files that are not {FORMS} score maps. {_SAVE}", detail)


def colour_image(detail: str) -> NoScoreMap:
    return NoScoreMap(f"Colour images, such as heat maps, from which no scores can be read. {_SAVE}", detail)
