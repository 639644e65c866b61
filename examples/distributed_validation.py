"""Validates on several processes: `torchrun --standalone --nproc-per-node 2 distributed_validation.py`.

Put your own data set and model in place of the two toys.
"""

import json

import torch
import torch.distributed as dist
from torch.utils.data import DataLoader, Dataset, DistributedSampler

import roadboard

Sample = tuple[torch.Tensor, torch.Tensor, str, int]


class ToyClips(Dataset[Sample]):
    """Five clips of nine frames, in which a bright box drifts over a noisy road."""

    def __len__(self) -> int:
        return 5 * 9

    def __getitem__(self, index: int) -> Sample:
        clip, frame = divmod(index, 9)
        labels = torch.zeros(48, 64, dtype=torch.uint8)
        labels[20:36, 4 * clip + frame : 4 * clip + frame + 20] = 1
        image = labels + torch.randn(3, 48, 64, generator=torch.Generator().manual_seed(index))
        return image, labels, f"clip {clip}", frame


def toy_model(images: torch.Tensor) -> torch.Tensor:
    return torch.nn.functional.avg_pool2d(images.mean(1), 3, stride=1, padding=1)


def validate(data: Dataset[Sample]) -> roadboard.Result | None:
    """Returns the result in the first process, and None in the others."""
    total, is_first = roadboard.ObstacleMetric(), dist.get_rank() == 0
    for images, labels, clips, frames in DataLoader(data, 4, sampler=DistributedSampler(data, shuffle=False)):
        batch = roadboard.ObstacleMetric()
        # `frame` puts each clip back in order, and lets a frame that the sampler repeats count once.
        batch.update(toy_model(images), labels, sequence=clips, frame=frames)
        # A pickle holds all of a metric's scores, so sending each batch at once keeps memory flat.
        batches = [batch] * dist.get_world_size()
        dist.gather_object(batch, batches if is_first else None)
        if is_first:
            for each in batches:
                total.merge(each)
    return total.compute() if is_first else None


if __name__ == "__main__":
    dist.init_process_group("gloo")
    if result := validate(ToyClips()):
        print(json.dumps({"frames": result.frames, **result.metrics}))
    dist.destroy_process_group()
