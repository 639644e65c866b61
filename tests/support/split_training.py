"""Short trainings in one process or, with this as torchrun's script, in several."""

import json
import sys
from pathlib import Path
from unittest.mock import patch

import torch
from safetensors.torch import load_file

from roadboard import RoadboardError
from roadboard_models.devices import Device
from roadboard_models.registry import ModelContext
from roadboard_models.training import checkpoints, trainer
from roadboard_models.training.ranks import ALONE, joined
from roadboard_models.training.recipes import recipe_for

CPU = ModelContext(Device.named("cpu"))


def trained(settings, data, out, at_once=None, goes_on=lambda step: True, ranks=ALONE):
    """AdamW gets a large epsilon. Otherwise it would hide a gradient's scale, and blow up its rounding."""
    classes = {} if settings["model"] == "vip-deeplab" else {"classes": 4}
    recipe, adamw = recipe_for(**{"steps": 3, "learning_rate": 0.1} | classes | settings), torch.optim.AdamW
    with patch("torch.optim.AdamW", lambda *groups, **options: adamw(*groups, eps=1, **options)):
        trainer.train(recipe, Path(data), Path(out), CPU, at_once, goes_on, ranks=ranks)
    return out


def assert_same_weights(ours, theirs):
    tensors = [load_file(Path(folder, "model.safetensors")) for folder in (ours, theirs)]
    torch.testing.assert_close(*tensors, rtol=1e-6, atol=1e-6)


def main():
    """Each training names the step after which the last process stops. Reports go beside the list."""
    listed, reports = Path(sys.argv[1]), []
    with joined(CPU.device) as ranks:
        for settings, data, out, stop_at in json.loads(listed.read_text()):
            report = {"losses": [], "error": None}

            def goes_on(step, report=report, stop_at=stop_at):
                report["losses"].append(step.loss)
                return (step.done, ranks.number) != (stop_at, ranks.count - 1)

            with patch.object(checkpoints, "save_file", wraps=checkpoints.save_file) as saving:
                try:
                    trained(settings, data, out, goes_on=goes_on, ranks=ranks)
                except RoadboardError as error:
                    report["error"] = str(error)
            reports.append(report | {"checkpoints": saving.call_count})
    listed.with_name(f"reports-{ranks.number}.json").write_text(json.dumps(reports))


if __name__ == "__main__":
    main()
