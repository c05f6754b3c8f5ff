"""What the checking network learns from: labelled faces against the scanning network's mistakes.

Examples that it gets wrong are drawn more often, up to a limit that keeps wrong labels from taking over.
"""

from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from ...isa import core
from ...methods.convnet.check import UNIT, VIEW
from ...methods.convnet.layers import CHECK_CELLS, VIEW_MARGIN, VIEW_SCALE
from .augment import Array, Chooser, make_views, random_axes, retone, seen_boxes, sometimes
from .losses import box_loss
from .mining import BACKGROUND, Proposals
from .network import FloatNetwork
from .store import Store

POINTED, FACES, MISTAKES = 6, 58, 70
"""A batch: faces (the first few chosen for their points), then mistakes."""
REWEIGH_EVERY = 250
MIRRORED = [1, 0, 2, 4, 3]


class CheckLesson:
    """Batches for the checking network."""

    def __init__(self, store: Store, proposals: Proposals) -> None:
        self.store = store
        wrong = proposals.regions == BACKGROUND
        self.mistakes, self.mistake_photos = proposals.boxes[wrong], proposals.photos[wrong]
        if not len(self.mistakes):
            raise ValueError(
                "the scanning network made no mistakes to learn from: add photos with more background"
            )
        # Each face's views start from its own box or from any proposal on it, however badly placed.
        regions = np.concatenate([np.arange(len(store.boxes)), proposals.regions[proposals.regions >= 0]])
        labelled = np.hstack([store.centres, store.boxes[:, 2:]])
        self.starts = np.vstack([labelled, proposals.boxes[proposals.regions >= 0, :4]])
        self.starts = self.starts[np.argsort(regions, kind="stable")]
        self.start_counts = np.bincount(regions)
        self.first_starts = np.cumsum(self.start_counts) - self.start_counts

        self.face_weights = store.face_weights()
        self.pointed = Chooser((store.points_by_people + 1e-6) * (self.face_weights > 0))
        self.mistake_weights = (
            np.exp(0.8 * self.mistakes[:, 4].clip(max=0)) * store.trust[self.mistake_photos]
        )
        self.memory: dict[str, Any] = {
            "faces": torch.full((len(store.boxes),), 0.3),
            "mistakes": torch.full((len(self.mistakes),), 0.1),
            "batches": 0,
        }

    def batch(self, random: np.random.Generator) -> tuple[Tensor, Array, Array, Tensor, Tensor]:
        """The views; which faces and mistakes they show; and the faces' boxes and points in the views."""
        store, count = self.store, FACES + MISTAKES
        if self.memory["batches"] % REWEIGH_EVERY == 0 or not hasattr(self, "choosers"):
            self.choosers = (
                Chooser(self.face_weights * (0.2 + self.memory["faces"].numpy().clip(max=0.6))),
                Chooser(self.mistake_weights * (0.05 + self.memory["mistakes"].numpy().clip(max=0.6))),
            )
        faces = np.hstack([self.pointed(random, POINTED), self.choosers[0](random, FACES - POINTED)])
        mistakes = self.choosers[1](random, MISTAKES)

        start = random.integers(self.start_counts[faces])
        boxes = np.vstack([self.starts[self.first_starts[faces] + start], self.mistakes[mistakes, :4]])
        spread = np.concatenate([np.where(start == 0, 0.07, 0.03), np.full(MISTAKES, 0.035)])
        jitter = spread[:, None] * random.normal(size=(count, 3))
        sizes = np.sqrt(boxes[:, 2] * boxes[:, 3])
        centres = boxes[:, :2] + jitter[:, :2] * sizes[:, None]
        sizes = sizes * np.exp(1.5 * jitter[:, 2])

        # Some are shown as they would look in a smaller picture, and a few are out of focus.
        pixel = 2 ** sometimes(random, 0.07, np.floor(random.random(count) * np.log2(sizes / 5).clip(0)))
        steps = (VIEW_SCALE * sizes + VIEW_MARGIN * pixel) / VIEW
        axes = random_axes(random, steps, tilted=0.07)
        focus = sometimes(random, 0.03, random.uniform(1, 3, count), np.exp(random.normal(0, 0.15, count)))
        photos = np.hstack([store.photo_of[faces], self.mistake_photos[mistakes]])
        cells = store.sample(photos, make_views(centres, axes, np.maximum(steps * focus, pixel)), CHECK_CELLS)
        cells = retone(random, occlude(random, cells))
        core.normalise_cells(cells)

        inverses = np.linalg.inv(axes[:FACES]) / UNIT
        points = (store.points[faces] - centres[:FACES, None]) @ inverses
        points = np.where(np.linalg.det(inverses)[:, None, None] < 0, points[:, MIRRORED], points)
        targets = seen_boxes(store.boxes[faces], centres[:FACES], inverses)
        return (
            torch.from_numpy(cells),
            faces,
            mistakes,
            torch.tensor(targets).float(),
            torch.tensor(points).float(),
        )

    def examples(self, random: np.random.Generator) -> Tensor:
        """A batch of inputs alone."""
        return torch.cat([self.batch(random)[0] for _ in range(8)])

    def loss(self, network: FloatNetwork, random: np.random.Generator) -> Tensor:
        """Cross-entropy on a score that also says how good the box is, with box and landmark losses."""
        cells, faces, mistakes, boxes, points = self.batch(random)
        outputs = network(cells)[0][:, 0, 0]
        misfit, overlap = box_loss(outputs[:FACES, 1:5], boxes)
        sureness = torch.from_numpy(self.store.sureness[faces])
        quality = torch.cat([((overlap - 0.3) / 0.35).clamp(0, 1) * sureness, torch.zeros(MISTAKES)])
        errors = functional.binary_cross_entropy_with_logits(outputs[:, 0], quality, reduction="sum")

        known = ~points[:, 0, 0].isnan()
        trust = torch.from_numpy(np.where(self.store.points_by_people[faces], 1, 0.4).astype(np.float32))
        apart = outputs[:FACES, 5:15].reshape(-1, 5, 2)[known] - points[known]
        drift = (apart.square().sum(2) + 1e-4).sqrt().mean(1) / boxes[known, 2:].prod(1).sqrt()

        wrongness = (outputs[:, 0].detach().sigmoid() - quality).abs().numpy()
        for name, chosen, part in (
            ("faces", faces, wrongness[:FACES]),
            ("mistakes", mistakes, wrongness[FACES:]),
        ):
            history = self.memory[name].numpy()
            history[chosen] = (history[chosen] + part) / 2
        self.memory["batches"] += 1
        return (errors + 3 * (misfit * sureness).sum() + 8 * (drift * trust[known]).sum()) / len(cells)


def occlude(random: np.random.Generator, cells: Array) -> Array:
    """Cover part of some views with a patch of the batch's background."""
    for index in np.flatnonzero(random.random(len(cells)) < 0.03):
        height, width = random.integers(3, 7, 2)
        top, left = random.integers(CHECK_CELLS + 1 - np.array([height, width]))
        donor = cells[random.integers(FACES, len(cells))]
        cells[index, top : top + height, left : left + width] = donor[:height, :width]
    return cells
