"""One resumable run of training: the proposal network, then the stages on the mistakes before them."""

import hashlib
from collections.abc import Callable, Sequence
from copy import deepcopy
from dataclasses import dataclass
from math import ceil
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from ..._support.files import replacing
from ...methods.convnet import ConvNet
from ...methods.convnet.layers import Layer
from ...methods.convnet.network import Network, period_of
from ..convnet_designs import DESIGNS, RESNET_STAGE_LAYERS, Design
from .backbone import frozen, pretrained
from .distillation import Distilled, Inputs, Rehearsal
from .growth import grown
from .mining import Mined, mine, refine_mined
from .network import FloatNetwork
from .optimise import Schedule, Task, optimise
from .proposal_task import ProposalTask
from .quantise import dequantise, quantise
from .refinement_task import RefinementTask
from .store import Store

MINING_THRESHOLDS = np.min([design.proposal_thresholds for design in DESIGNS.values()], axis=0)
"""The refinement stages learn from proposals down to these logits, the lowest that any design uses."""

FROM_SCRATCH = Schedule(learning_rate=0.014, weight_decay=0.007)
FROM_A_BACKBONE = Schedule(learning_rate=0.005, weight_decay=0.007)
RESNET_STEP_COST = 5
"""A step of the ResNet stage takes about this many times as long as another stage's, so it gets fewer."""
RESNET_HARDSHIP = 2.0
"""It sees this many times as many obscured and cut faces as the small stages, which cannot fit them."""


class Trained(NamedTuple):
    """A network before and after its training, with inputs to quantise it on."""

    before: FloatNetwork
    after: FloatNetwork
    examples: Tensor

    def integers(self, share: float = 1) -> Network:
        """The integer network whose weights have gone this share of the way that training took them."""
        network = deepcopy(self.after)
        for weights, first in zip(network.parameters(), self.before.parameters(), strict=True):
            weights.data.lerp_(first.data, 1 - share)
        return quantise(network, self.examples)


@dataclass(frozen=True)
class Run:
    """What the parts of a run share. Each part's file is named after all that it depends on.

    Attributes:
        start: The model whose weights each network starts from, widened and deepened to fit the design.
        schedule: For the networks that `start` has.
        batch_multiple: The size of a batch, as a multiple of the usual one.
        rehearsal: For fine-tuning, in which `start` also teaches.
    """

    store: Store
    folder: Path
    design: Design
    start: ConvNet | None
    schedule: Schedule
    seed: int
    progress: bool
    device: torch.device
    batch_multiple: int
    rehearsal: Rehearsal | None = None

    def proposal_network(self, steps: int) -> Trained:
        """Train the proposal network."""
        start = self.start.proposal_network if self.start else None
        rehearsed = self.rehearsal.mosaics() if self.rehearsal else None
        task = ProposalTask(self.store, self.batch_multiple)
        return self._fit("proposal", self.design.proposal_layers, start, task, rehearsed, steps, ())

    def stages(self, proposal_network: Network, steps: int, given: Sequence[Network] = ()) -> list[Trained]:
        """Train each refinement stage after the `given` ones.

        The first learns from the proposals, and all the others from what the first makes of them.
        """
        if len(given) == len(self.design.stages):
            return []
        store, progress, device = self.store, self.progress, self.device
        photos = np.flatnonzero(~store.held_out)
        inputs = [MINING_THRESHOLDS, store.held_out, *proposal_network.arrays("").values()]
        proposals = self._saved(
            inputs, lambda: mine(store, photos, proposal_network, MINING_THRESHOLDS, progress, device)
        )
        trained = [] if given else [self._stage(0, steps, proposals)]

        later = range(max(len(given), 1), len(self.design.stages))
        if later:
            first = self.design.stages[0].with_network(given[0] if given else trained[0].integers())
            inputs += first.arrays("").values()
            detections = self._saved(
                inputs, lambda: refine_mined(store, proposals, [first], progress, device)
            )
            trained += [self._stage(index, steps, detections) for index in later]
        return trained

    def _stage(self, index: int, steps: int, mined: Mined) -> Trained:
        design = self.design.stages[index]
        hardship = 1.0
        if design.layers == RESNET_STAGE_LAYERS:
            steps, hardship = ceil(steps / RESNET_STEP_COST), RESNET_HARDSHIP
        start = self.start.stages[index].network if self.start and index < len(self.start.stages) else None
        task = RefinementTask(
            self.store,
            mined,
            design.crop_size,
            period_of(design.layers),
            self.batch_multiple,
            hardship=hardship,
        )
        rehearsed = self.rehearsal.crops(index) if self.rehearsal else None
        inputs = [np.array(design.crop_size), *mined]
        return self._fit("stage", design.layers, start, task, rehearsed, steps, inputs)

    def _saved(self, inputs: Sequence[NDArray[Any]], find: Callable[[], Mined]) -> Mined:
        """The result of a round of mining, from its file if an earlier run got this far."""
        path = self._path("mined", ".npz", (), inputs)
        if not path.exists():
            found = find()
            with replacing(path) as partial, partial.open("wb") as file:
                np.savez(file, *found)
        with np.load(path) as saved:
            return Mined(*saved.values())

    def _fit(
        self,
        name: str,
        layers: Sequence[Layer],
        start: Network | None,
        task: Task,
        rehearsed: Inputs | None,
        steps: int,
        inputs: Sequence[NDArray[Any]],
    ) -> Trained:
        with torch.random.fork_rng([]):
            torch.manual_seed(self.seed)
            before, schedule = self._starting_point(layers, start, task)
        network = deepcopy(before).to(self.device)
        inputs = [*inputs, *start.arrays("").values()] if start else inputs
        if rehearsed:
            task = Distilled(task, before, rehearsed, self.batch_multiple)
            inputs = [*inputs, self.store.held_out]
        checkpoint = self._path(
            name, ".pt", (layers, steps, self.seed, schedule, self.batch_multiple), inputs
        )
        schedule = schedule.for_run(steps, self.batch_multiple)
        optimise(network, task, steps, schedule, self.seed, checkpoint, self.progress)
        return Trained(before, network.cpu(), task.examples(np.random.default_rng(self.seed)))

    def _starting_point(
        self, layers: Sequence[Layer], start: Network | None, task: Task
    ) -> tuple[FloatNetwork, Schedule]:
        """The weights that a network's training starts from, and the schedule that suits them."""
        if layers != RESNET_STAGE_LAYERS:
            if start:
                return grown(dequantise(start), layers), self.schedule
            return FloatNetwork(layers), FROM_SCRATCH
        if start:  # its runs are all short, so shortness is no reason for a lower rate
            return frozen(grown(dequantise(start), layers)), self.schedule._replace(full_rate_from=1)
        return pretrained(layers, task.examples), FROM_A_BACKBONE

    def _path(
        self, name: str, suffix: str, settings: tuple[object, ...], inputs: Sequence[NDArray[Any]]
    ) -> Path:
        store = self.store
        digest = hashlib.sha256(repr((store.key, settings)).encode())
        for array in store.boxes, store.points, store.probabilities, *inputs:
            digest.update(array.tobytes())
        return self.folder / f"{name}-{digest.hexdigest()[:16]}{suffix}"
