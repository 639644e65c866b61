"""DVIS's tracker and temporal refiner. Both work on the segmenter's queries alone.

Each branch starts at zero, so that a new stage starts as good as the one before it.
"""

from typing import NamedTuple

import numpy as np
import torch
from scipy.optimize import linear_sum_assignment
from torch import Tensor, nn
from torch.nn.functional import normalize

from roadboard_models.devices import full_precision
from roadboard_models.transfers import to_device

BLOCKS = 6


class Sizes(NamedTuple):
    channels: int
    heads: int
    feedforward: int


class Memory(NamedTuple):
    """All that the tracker keeps of the past."""

    matched: Tensor
    """The last frame's queries, in the order of the tracks."""
    tracks: Tensor


class _Attention(nn.Module):
    def __init__(self, sizes: Sizes) -> None:
        super().__init__()
        self.norm = nn.LayerNorm(sizes.channels)
        self.attention = nn.MultiheadAttention(sizes.channels, sizes.heads, batch_first=True)
        _start_at_zero(self.attention.out_proj)

    def forward(self, queries: Tensor, memory: Tensor) -> Tensor:
        queries, memory = self.norm(queries), self.norm(memory)
        return self.attention(queries, memory, memory, need_weights=False)[0]


def _feedforward(sizes: Sizes) -> nn.Module:
    last = _start_at_zero(nn.Linear(sizes.feedforward, sizes.channels))
    return nn.Sequential(
        nn.LayerNorm(sizes.channels), nn.Linear(sizes.channels, sizes.feedforward), nn.ReLU(), last
    )


def _start_at_zero(layer: nn.Module) -> nn.Module:
    for parameter in layer.parameters():
        nn.init.zeros_(parameter)
    return layer


class _TrackerBlock(nn.Module):
    def __init__(self, sizes: Sizes) -> None:
        super().__init__()
        self.referring, self.among_tracks = _Attention(sizes), _Attention(sizes)
        self.feedforward = _feedforward(sizes)

    def forward(self, tracks: Tensor, earlier_tracks: Tensor, frame_queries: Tensor) -> Tensor:
        tracks = tracks + self.referring(earlier_tracks, frame_queries)
        tracks = tracks + self.among_tracks(tracks, tracks)
        return tracks + self.feedforward(tracks)


class Tracker(nn.Module):
    def __init__(self, sizes: Sizes) -> None:
        super().__init__()
        self.blocks = nn.ModuleList(_TrackerBlock(sizes) for _ in range(BLOCKS))

    def forward(self, queries: Tensor, memory: Memory | None) -> tuple[Tensor, Memory]:
        """`queries` is by clip, frame and query. The result is by block too."""
        frames = []
        in_order = _in_order(queries, memory)
        for frame_queries, matched in zip(queries.unbind(1), in_order.unbind(1), strict=True):
            steps = [matched]
            for block in self.blocks:
                steps.append(block(steps[-1], steps[-1] if memory is None else memory.tracks, frame_queries))
            memory = Memory(matched, steps[-1])
            frames.append(torch.stack(steps[1:]))
        assert memory is not None
        return torch.stack(frames, dim=2), memory


def _in_order(queries: Tensor, memory: Memory | None) -> Tensor:
    """Each frame's queries, in the order that makes them most like the last frame's.

    All frames are compared at once, so that the host waits for the device only once.
    """
    first = queries[:, 0] if memory is None else memory.matched
    with torch.no_grad(), full_precision(queries):
        directions = normalize(torch.cat([first[:, None], queries], dim=1).float(), dim=3)
        likeness = (directions[:, :-1] @ directions[:, 1:].mT).nan_to_num().cpu().numpy()
    orders = np.empty(likeness.shape[:3], np.int64)
    for clip, own in zip(likeness, orders, strict=True):
        order = np.arange(clip.shape[1])
        for frame, pairs in enumerate(clip):
            own[frame] = order = linear_sum_assignment(pairs[order], maximize=True)[1]
    return queries.take_along_dim(to_device(torch.from_numpy(orders), queries.device)[..., None], dim=2)


class _RefinerBlock(nn.Module):
    def __init__(self, sizes: Sizes) -> None:
        super().__init__()
        channels = sizes.channels
        self.over_time, self.among_tracks, self.to_frame = (_Attention(sizes) for _ in range(3))
        self.nearby_norm = nn.LayerNorm(channels)
        self.nearby = nn.Sequential(
            nn.Conv1d(channels, channels, 5, padding="same", padding_mode="replicate"),
            nn.ReLU(),
            _start_at_zero(nn.Conv1d(channels, channels, 3, padding="same", padding_mode="replicate")),
        )
        self.feedforward = _feedforward(sizes)

    def forward(self, tracks: Tensor, queries: Tensor) -> Tensor:
        count, length = tracks.shape[:2]
        series = tracks.transpose(1, 2).flatten(0, 1)
        series = series + self.over_time(series, series)
        series = series + self.nearby(self.nearby_norm(series).mT).mT
        frames = series.unflatten(0, (count, -1)).transpose(1, 2).flatten(0, 1)
        frames = frames + self.among_tracks(frames, frames)
        frames = frames + self.to_frame(frames, queries.flatten(0, 1))
        frames = frames + self.feedforward(frames)
        return frames.unflatten(0, (count, length))


class Refiner(nn.Module):
    def __init__(self, sizes: Sizes) -> None:
        super().__init__()
        self.blocks = nn.ModuleList(_RefinerBlock(sizes) for _ in range(BLOCKS))
        self.frame_weight = _start_at_zero(nn.Linear(sizes.channels, 1))
        """How much each frame counts for a track's class."""

    def forward(self, tracks: Tensor, queries: Tensor) -> Tensor:
        """Both are by clip, frame and query. The result is by block too."""
        steps = [tracks]
        for block in self.blocks:
            steps.append(block(steps[-1], queries))
        return torch.stack(steps[1:])
