"""Two queries and two classes, at two pixels.

At the first pixel L = (0.7 + 0.5 x 0.1, 0.2 + 0.5 x 0.3) = (0.75, 0.35), and no-object has 0.1 + 0.5 x 0.6.
No mask covers the second.
"""

from math import exp, log, tanh

import pytest
import torch

from roadboard.model_catalog import MODELS
from roadboard_models.anomaly_scores import SCORES
from roadboard_models.mask2former.losses import mask_contrastive_loss, squared_hinge_loss
from roadboard_models.mask2former.network import Segmentation
from roadboard_models.training.labels import IGNORED, OUTLIER
from roadboard_models.training.plans import Batch

CLASSES = torch.tensor([[0.7, 0.2, 0.1], [0.1, 0.3, 0.6]])
MASKS = torch.tensor([[1.0, 0.0], [0.5, 0.0]])
LIKELIER = 1 / (1 + exp(-0.4))
WORKED = {
    "max-softmax": [1 - LIKELIER, 0.5],
    "entropy": [-(LIKELIER * log(LIKELIER) + (1 - LIKELIER) * log(1 - LIKELIER)) / log(2), 1],
    "energy": [-log(exp(0.75) + exp(0.35)), -log(2)],
    "max-logit": [-0.75, 0],
    "void-classifier": [0.4, 0],
    "mask2anomaly": [0.25, 1],
    "eam": [-(0.7 + 0.5 * 0.3), 0],
    "aem": [-0.75, 0],
    "rba": [-tanh(0.75) - tanh(0.35), 0],
    "m2f-video": [0.25, 1],
    "hm2f-video": [0.25, 1],
    "dvis": [0.25, 1],
}


@pytest.mark.parametrize("name", sorted(MODELS.keys() - {"random", "cc-sam2", "zs-sam2", "vip-deeplab"}))
def test_each_score_on_the_worked_example(name):
    assert SCORES[name](CLASSES, MASKS).tolist() == pytest.approx(WORKED[name], abs=1e-6)


def test_the_outlier_losses_on_the_worked_example():
    found = Segmentation(CLASSES.log()[None], MASKS.logit()[None, :, None, None])

    def loss(kind, *labels):
        counts = [1, 1, max(1, sum(label < OUTLIER for label in labels)), max(1, labels.count(OUTLIER))]
        return float(kind(found, Batch(None, torch.tensor([[[labels]]]), [], counts)))

    assert loss(mask_contrastive_loss, OUTLIER, 0) == pytest.approx(1.75**2 / 2)
    assert loss(mask_contrastive_loss, 0, OUTLIER) == pytest.approx((0.75**2 + 1) / 2)
    assert loss(squared_hinge_loss, OUTLIER, 0) == pytest.approx((5 + tanh(0.75) + tanh(0.35)) ** 2 / 2)
    assert loss(squared_hinge_loss, 0, IGNORED) == loss(mask_contrastive_loss, IGNORED, IGNORED) == 0
