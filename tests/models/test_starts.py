"""What a network takes from pretrained weights before its first step."""

import json
import shutil
from pathlib import Path
from unittest.mock import Mock

import pytest
import torch
from transformers import Sam2Model

from roadboard import RoadboardError
from roadboard_models.training.plans import plan_for
from roadboard_models.training.recipes import recipe_for
from tests.support.tiny_models import CPU


def started(encoder, **settings):
    torch.manual_seed(0)
    return plan_for(recipe_for("cc-sam2", encoder=str(encoder), **settings), CPU).network


@pytest.mark.parametrize("classes", [2, 3, 19])  # With 3, the tokens have the shape of SAM 2's.
def test_cc_sam2_starts_from_sams_decoder_with_new_tokens(classes, tiny):
    network = started(tiny("sam2"), classes=classes)
    own, theirs = network.decoder.state_dict(), network.sam.mask_decoder.state_dict()
    likeness = torch.cosine_similarity(own["mask_tokens.weight"][:, None], theirs["mask_tokens.weight"], 2)
    assert likeness.abs().max() < 0.6
    shared = [name for name in own.keys() & theirs.keys() if not name.startswith(("mask_tok", "iou_pred"))]
    assert "output_hypernetworks_mlps.2.proj_out.weight" in shared
    assert all(torch.equal(own[name], theirs[name]) for name in shared)


def test_cc_sam2s_classes_do_not_share_the_offset_of_sams_masks(tiny, tmp_path):
    """Cross-entropy would never take it out, and it would drown the score."""
    sam = Sam2Model.from_pretrained(tiny("sam2"))
    for mlp in sam.mask_decoder.output_hypernetworks_mlps:
        torch.nn.init.constant_(mlp.proj_out.bias, -50)  # A real SAM 2's masks are large and alike too.
    sam.save_pretrained(tmp_path)
    network = started(tmp_path, classes=19)
    with torch.no_grad():
        sizes = network(network.features(torch.randn(1, 3, 64, 64))).abs().mean((0, 2, 3))
    assert sizes[3:].max() < sizes[:3].min() / 20


def test_tensors_of_other_sizes_are_not_replaced_with_random_ones(tiny, tmp_path):
    config = Path(shutil.copytree(tiny("sam2"), tmp_path / "sam"), "config.json")
    values = json.loads(config.read_text())
    values["mask_decoder_config"]["mlp_dim"] += 1
    config.write_text(json.dumps(values))
    with pytest.raises(RoadboardError, match="do not fit their config"):
        started(config.parent)


def test_a_fault_of_transformers_is_not_blamed_on_the_weights(tiny, monkeypatch):
    folder = tiny("sam2")
    monkeypatch.setattr(Sam2Model, "from_pretrained", Mock(side_effect=TypeError(f"no dtype for {folder}")))
    with pytest.raises(RoadboardError, match=r"transformers \S+ failed .* TypeError: no dtype for sam2\d*$"):
        started(folder)
