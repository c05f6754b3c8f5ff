"""The resumable training loop that all the networks use."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple, Protocol, Self

import numpy as np
import torch
from torch import Tensor
from tqdm import tqdm

from ..._support.files import replacing
from .network import FloatNetwork
from .workers import produced

ADAM_SHARE = 0.2
"""Adam's learning rate, for heads, biases and normalisation, as a share of Muon's."""
RATE_EXPONENT = 0.3
"""The learning rate grows with this power of the batch's size."""
MOMENTUM = 0.93
SMALLEST_SCALE = 0.5
"""Muon's step is relative to the size of a layer's first weights, but a layer of zeros must also learn."""
WARM_UP_STEPS = 200
DECAYING_SHARE = 0.7
"""The learning rate falls linearly to zero over this share of the steps."""
SAVE_EVERY = 500
LOSS_MEMORY = 300
"""Steps. The progress bar shows the mean loss of about this many."""


class Schedule(NamedTuple):
    """How fast the weights change."""

    learning_rate: float
    """Muon's, at its peak."""
    weight_decay: float
    full_rate_from: int = 1
    """Batches of the usual size. A shorter run has no time to recover from so high a rate."""

    def for_run(self, steps: int, batch_multiple: int) -> Self:
        """The schedule with its learning rate fitted to a run of this length and batch size."""
        share = min(steps * batch_multiple / self.full_rate_from, 1) ** 0.5
        return self._replace(learning_rate=self.learning_rate * share * batch_multiple**RATE_EXPONENT)


class Task(Protocol):
    """A sampler of batches, and their loss."""

    batch_size: int
    """The loss is a sum divided by this."""
    state: dict[str, Tensor]
    """What a resumed run needs, such as the hard negatives. It changes in place, so that workers see it."""

    def examples(self, random: np.random.Generator) -> Tensor:
        """Some inputs alone."""

    def prepare(self, network: FloatNetwork, step: int, random: np.random.Generator) -> None:
        """Bring the state up to date before this step."""

    def batch(self, random: np.random.Generator) -> Any:
        """Draw inputs and their labels. This may run in a worker."""

    def loss(self, network: FloatNetwork, batch: Any) -> Tensor:
        """Score the network on a batch."""


def orthogonalised(matrices: Sequence[Tensor]) -> list[Tensor]:
    """The matrices with their singular values pushed towards one, as the Muon optimiser's step needs.

    `torch.optim.Muon` does not serve: it works in bfloat16, 30 times as slowly on a processor without it.
    The Newton-Schulz iteration runs on the small Gram matrices, those of one size together.
    """
    wide = [matrix.T if len(matrix) > len(matrix.T) else matrix for matrix in matrices]
    for size in {len(matrix) for matrix in wide}:
        members = [index for index, matrix in enumerate(wide) if len(matrix) == size]
        grams = torch.stack([wide[index] @ wide[index].T for index in members])
        squared_norms = grams.diagonal(dim1=1, dim2=2).sum(1)[:, None, None] + 1e-24
        identity = torch.eye(size, device=grams.device)
        grams, totals = grams / squared_norms, identity * squared_norms.rsqrt()
        for _ in range(5):
            factors = torch.baddbmm(3.4445 * identity - 4.775 * grams, grams, grams, alpha=2.0315)
            totals, grams = factors.bmm(totals), factors.bmm(grams).bmm(factors)
        for index, total in zip(members, totals, strict=True):
            wide[index] = total @ wide[index]
    return [new if new.shape == old.shape else new.T for new, old in zip(wide, matrices, strict=True)]


def _typical_singular_value(weight: Tensor) -> float:
    return float(weight.detach().norm()) / min(len(weight), weight[0].numel()) ** 0.5


@torch.no_grad()
def _muon_step(
    weights: Sequence[Tensor], velocities: Sequence[Tensor], scales: Sequence[float], schedule: Schedule
) -> None:
    directions = []
    for weight, velocity in zip(weights, velocities, strict=True):
        assert weight.grad is not None
        velocity.lerp_(weight.grad, 1 - MOMENTUM)
        directions.append(weight.grad.lerp_(velocity, MOMENTUM).permute(0, 2, 3, 1).flatten(1))
    for weight, direction, scale in zip(weights, orthogonalised(directions), scales, strict=True):
        channels_last = weight.permute(0, 2, 3, 1)
        channels_last.mul_(1 - schedule.learning_rate * schedule.weight_decay)
        channels_last.sub_(direction.reshape(channels_last.shape), alpha=schedule.learning_rate * scale)


def _share_of_peak_rate(step: int, steps: int) -> float:
    warming = (step + 1) / min(WARM_UP_STEPS, steps / 10)
    decaying = (steps - step) / (DECAYING_SHARE * steps)
    return min(warming, 1, decaying)


def optimise(
    network: FloatNetwork,
    task: Task,
    steps: int,
    schedule: Schedule,
    seed: int,
    checkpoint: Path,
    progress: bool,
) -> None:
    """Train with Muon on the inner layers and Adam on the rest, going on from `checkpoint` if it exists."""
    inner = zip(network.layers, network.convolutions, strict=True)
    matrices = [convolution.weight for layer, convolution in inner if not layer.head]
    vectors = [p for p in network.parameters() if all(p is not matrix for matrix in matrices)]
    matrices = [matrix for matrix in matrices if matrix.requires_grad]
    scales = [max(_typical_singular_value(matrix), SMALLEST_SCALE) for matrix in matrices]
    velocities = [torch.zeros_like(matrix) for matrix in matrices]
    adam = torch.optim.Adam(vectors, betas=(0.9, 0.99), fused=True)
    done = 0
    if checkpoint.exists():
        saved = torch.load(checkpoint, "cpu")
        network.load_state_dict(saved["network"])
        adam.load_state_dict(saved["adam"])
        task.state.update(saved["task"])
        done, velocities = saved["done"], list(map(network.beside, saved["velocities"]))
    if network.device.type != "cpu":
        for tensor in task.state.values():
            tensor.share_memory_()

    network.train()
    mean_loss = network.beside(np.zeros(()))
    name, remaining = checkpoint.stem.partition("-")[0], range(done, steps)
    batches = produced(
        lambda step: task.batch(np.random.default_rng([seed, step])), remaining, network.device
    )
    bar = tqdm(remaining, name, steps, initial=done, disable=not progress, mininterval=1)
    for step in bar:
        task.prepare(network, step, np.random.default_rng([seed, step, 1]))
        loss = task.loss(network, next(batches))
        network.zero_grad()
        loss.backward()
        rate = schedule.learning_rate * _share_of_peak_rate(step, steps)
        adam.param_groups[0]["lr"] = ADAM_SHARE * rate
        adam.step()
        _muon_step(matrices, velocities, scales, schedule._replace(learning_rate=rate))

        mean_loss.lerp_(loss.detach(), 1 / min(step - done + 1, LOSS_MEMORY))
        if step % 20 == 0:  # reading a number from a GPU makes the program wait for it
            bar.set_postfix_str(f"loss {mean_loss:.4f}", refresh=False)
        if (step + 1) % SAVE_EVERY == 0 or step + 1 == steps:
            saved = {"network": network.state_dict(), "adam": adam.state_dict(), "velocities": velocities}
            with replacing(checkpoint) as partial, partial.open("wb") as file:
                torch.save({**saved, "done": step + 1, "task": task.state}, file)
    network.eval()
