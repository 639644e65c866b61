"""Whether ZS-SAM2's masks from its default SAM 2 follow the classes of a real CamVid frame."""

from pathlib import Path

import imagecodecs
import numpy as np
import torch
from transformers import Sam2Model

from roadboard.dataset.images import decode_image
from roadboard.model_catalog import MODELS
from roadboard_models.devices import Device
from roadboard_models.preprocessing import enlarged, normalised, resized
from roadboard_models.pretrained import load_pretrained
from roadboard_models.sam2.cc_sam2 import input_size
from roadboard_models.sam2.proposals import propose_masks
from roadboard_models.weights import locate
from tests.support.requirements import SHARED

CAMVID = SHARED / "data/camvid"


def main() -> None:
    label = min((CAMVID / "labels").iterdir())
    classes, pixels = (
        imagecodecs.png_decode(label.read_bytes()),
        decode_image((CAMVID / "images" / label.name).read_bytes()),
    )
    device = Device.named(None)
    weights = locate(str(MODELS["zs-sam2"].published_weights), Path())
    sam = load_pretrained(Sam2Model, weights).to(device.place).eval()
    with torch.inference_mode(), device.autocast():
        logits = propose_masks(sam, normalised(resized(pixels, input_size(sam))[None], device), 32, 16)
    masks = (enlarged(logits, classes.shape) > 0).cpu().numpy()
    print(f"{len(masks)} masks cover {masks.any(axis=0).mean():.0%} of the frame")
    for name, labels in (("as they are", classes), ("mirrored, as a control", classes[:, ::-1])):
        shares = [np.bincount(labels[mask]).max() / mask.sum() for mask in masks if mask.any()]
        print(f"Mean share of a mask's commonest class, with the labels {name}: {np.mean(shares):.0%}")


if __name__ == "__main__":
    main()
