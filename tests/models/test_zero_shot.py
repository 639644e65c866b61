from types import SimpleNamespace

import numpy as np
import pytest
import torch
import transformers as hf
from PIL import Image
from tokenizers import Tokenizer, models, pre_tokenizers, processors

from roadboard import RoadboardError
from roadboard_models.devices import Device
from roadboard_models.registry import ModelContext
from roadboard_models.sam2 import proposals
from roadboard_models.sam2.classifiers import load_classifier
from roadboard_models.sam2.proposals import boxes_of, distinct, stability
from roadboard_models.sam2.zs_sam2 import ZeroShotScores, painted
from roadboard_models.training.labels import CITYSCAPES_CLASSES
from tests.support.stand_in_device import PLACE, StandInDevice
from tests.support.tiny_models import CPU, load, predict, toy_shots
from tests.support.toy_roads import CAR, GRASS, ROAD, SKY, toy_frame


def test_the_score_on_a_worked_example():
    masks = torch.tensor([[[0, 1, 0, 0]], [[1, 1, 1, 0]]], dtype=torch.bool)
    scores = painted(masks, torch.tensor([[0.4, 0.3, 0.3], [0.1, 0.9, 0.0]]))
    assert scores.tolist() == [pytest.approx([0.1, 0.6, 0.1, 1])]


def test_stability_boxes_and_suppression_on_worked_examples():
    logits = torch.tensor([[[-5, 0.6, 0.8, -5], [-5, 2, 2, -0.6], [-0.8, -5, -5, -5]]])
    assert stability(logits).tolist() == [pytest.approx(3 / 5)]
    assert boxes_of(logits > 0).tolist() == [[0, 1, 2, 3]]
    # The second has an IoU of 0.8 with the first, and of 0.75 with the third, which has 0.6 with the first.
    boxes = torch.tensor([[0, 0, 10, 10], [0, 0, 10, 8], [0, 0, 10, 6]])
    assert distinct(boxes, torch.tensor([0.9, 0.8, 0.7])) == [0, 2]
    assert distinct(boxes, torch.tensor([0.8, 0.9, 0.7])) == [1]


class KnowingSam:
    """Gives the region under each point, but is unsure of the sky's and gives the grass a weak one."""

    config = SimpleNamespace(prompt_encoder_config=SimpleNamespace(image_size=64))
    regions = torch.from_numpy(toy_frame(0, 0)[1])

    def get_image_embeddings(self, pixels):
        return None

    def __call__(self, input_points, **_):
        columns, rows = input_points[0, :, 0].long().T
        kinds = self.regions[rows, columns][:, None, None, None]
        masks = torch.where(self.regions == kinds, torch.where(kinds == GRASS, 0.5, 9), -9)
        return SimpleNamespace(pred_masks=masks[None], iou_scores=torch.where(kinds == SKY, 0.69, 0.7))


def test_each_good_mask_gets_clips_doubt_about_its_own_crop(tiny):
    weights = {kind: tiny(kind, passes_for_trained=True) for kind in ("sam2", "clip")}
    real = load("zs-sam2", weights["sam2"], classifier=weights["clip"], points=2)
    [input_frame], regions = toy_shots(0, 1), KnowingSam.regions.numpy()
    assert (predict(real, [input_frame])[0] == 1).all()  # A random SAM 2 is sure of no mask.
    [scores] = predict(ZeroShotScores(KnowingSam(), real.classifier, 16, 7, CPU.device), [input_frame])
    assert (scores[np.isin(regions, (SKY, GRASS))] == 1).all()
    for kind in (ROAD, CAR):
        rows, columns = np.nonzero(regions == kind)
        with torch.no_grad():
            crop = input_frame.pixels[rows.min() : rows.max() + 1, columns.min() : columns.max() + 1]
            [probabilities, _] = real.classifier.probabilities(
                [*map(real.classifier.prepared, (crop, crop[:3]))]
            )
        assert (len(probabilities), float(probabilities.sum())) == (len(CITYSCAPES_CLASSES), pytest.approx(1))
        np.testing.assert_allclose(scores[regions == kind], 1 - float(probabilities.max()), atol=1e-6)
    with pytest.raises(RoadboardError, match="has never been trained"):
        load("zs-sam2", weights["sam2"], classifier=tiny("clip"))


def test_it_runs_on_a_device_with_its_own_memory(tiny, monkeypatch):
    for threshold in ("LEAST_PREDICTED_IOU", "LEAST_STABILITY"):  # A random SAM 2 is sure of no mask.
        monkeypatch.setattr(proposals, threshold, 0)
    sam, clip = (tiny(kind, passes_for_trained=True) for kind in ("sam2", "clip"))
    with StandInDevice():
        there, here = (
            predict(load("zs-sam2", sam, each, classifier=clip, points=2), toy_shots(0, 1))[0]
            for each in (ModelContext(Device(PLACE)), CPU)
        )
    assert here.min() < 1
    np.testing.assert_allclose(there, here, atol=1e-6)


@pytest.fixture
def siglip(tmp_path):
    """A tiny one in the published files' form: the end token also pads, and the bias is far below 0."""
    torch.manual_seed(0)
    words = ["<pad>", "</s>", *sorted({*" ".join(CITYSCAPES_CLASSES.values()).split()})]
    tower = {"hidden_size": 16, "intermediate_size": 16, "num_hidden_layers": 1, "num_attention_heads": 1}
    network = hf.SiglipModel(
        hf.SiglipConfig(
            text_config=tower | {"vocab_size": len(words), "max_position_embeddings": 8},
            vision_config=tower | {"image_size": 16, "patch_size": 8},
        )
    ).eval()
    torch.nn.init.normal_(network.vision_model.post_layernorm.weight, 1, 0.01)
    torch.nn.init.constant_(network.logit_scale, 2)
    torch.nn.init.constant_(network.logit_bias, -3)
    network.save_pretrained(tmp_path)
    tokenizer = Tokenizer(models.WordLevel({word: number for number, word in enumerate(words)}, "<pad>"))
    tokenizer.pre_tokenizer = pre_tokenizers.Whitespace()
    tokenizer.post_processor = processors.TemplateProcessing("$A </s>", special_tokens=[("</s>", 1)])
    hf.PreTrainedTokenizerFast(tokenizer_object=tokenizer, pad_token="</s>").save_pretrained(tmp_path)
    return network, words, tmp_path


def test_siglips_probabilities_are_those_of_its_own_forward_pass(siglip, tiny):
    network, words, folder = siglip
    names = [[words.index(word) for word in name.split()] for name in CITYSCAPES_CLASSES.values()]
    tokens = torch.tensor([name + [1] * (8 - len(name)) for name in names])
    crop = toy_frame(0, 0)[0][:, :24]  # It is stretched to a square, where CLIP's would be cut to one.
    stretched = np.array(Image.fromarray(crop).resize((16, 16), Image.Resampling.BICUBIC))
    pixels = torch.from_numpy(stretched).permute(2, 0, 1)[None] / 127.5 - 1
    model = load("zs-sam2", tiny("sam2", passes_for_trained=True), classifier=str(folder))
    with torch.no_grad():
        expected = network(input_ids=tokens, pixel_values=pixels).logits_per_image.sigmoid()
        torch.testing.assert_close(
            model.classifier.probabilities([model.classifier.prepared(crop)]), expected
        )


def test_an_unfit_classifier_is_refused(siglip, tiny):
    (siglip[2] / "tokenizer.json").unlink()
    for source, words in ((siglip[2], "lacks its tokenizer"), (tiny("sam2"), "needs CLIP or SigLIP")):
        with pytest.raises(RoadboardError, match=words):
            load_classifier(CPU.weights(str(source)), CPU.device)
