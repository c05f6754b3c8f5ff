"""The box loss that all the networks use."""

import torch
from torch import Tensor


def box_loss(outputs: Tensor, targets: Tensor) -> tuple[Tensor, Tensor]:
    """The distance-IoU loss and the overlap of each box.

    `outputs` are centres and log sides; `targets` are centres and sides, in the same unit.
    """
    centres, halves = outputs[:, :2], outputs[:, 2:4].clamp(-4, 4).exp() / 2
    lows = torch.stack([centres - halves, targets[:, :2] - targets[:, 2:] / 2])
    highs = torch.stack([centres + halves, targets[:, :2] + targets[:, 2:] / 2])
    shared = (highs.amin(0) - lows.amax(0)).clamp(min=0).prod(1)
    overlap = shared / (4 * halves.prod(1) + targets[:, 2:].prod(1) - shared)
    apart = (centres - targets[:, :2]).square().sum(1) / (highs.amax(0) - lows.amin(0)).square().sum(1)
    return 1 - overlap + apart, overlap.detach()
