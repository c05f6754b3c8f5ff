"""What a checking network learns from: labelled faces against the mistakes of the stage before it.

Examples that it gets wrong are drawn more often, up to a limit that keeps wrong labels from taking over.
"""

from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from ...isa import core
from ...methods.convnet.layers import View
from ...methods.convnet.octaves import CELL
from .augment import Array, Chooser, make_views, occlude, random_axes, retone, seen_boxes, sometimes, truncate
from .losses import box_loss
from .mining import BACKGROUND, Proposals
from .network import FloatNetwork
from .store import Store

HALF, POINTED = 128, 10
"""A batch is this many faces, the first few chosen for their points, and then as many mistakes."""
REWEIGH_EVERY = 250
MIRRORED = [1, 0, 2, 4, 3]
FROM_LABEL = 0.1
"""How often a proposed face is seen from its own box. A view that fits the label gives the answer away."""


class CheckLesson:
    """Batches of views that are `side` cells wide."""

    def __init__(self, store: Store, proposals: Proposals, view: View, side: int) -> None:
        self.store, self.view, self.side = store, view, side
        wrong = proposals.regions == BACKGROUND
        self.mistakes, self.mistake_photos = proposals.boxes[wrong], proposals.photos[wrong]
        if not len(self.mistakes):
            raise ValueError(
                "the scanning network made no mistakes to learn from: add photos with more background"
            )
        # A face's boxes are its own, and then every proposal on it, however badly placed.
        on_faces, owners = proposals.boxes[proposals.regions >= 0], proposals.regions[proposals.regions >= 0]
        regions = np.concatenate([np.arange(len(store.boxes)), owners])
        starts = np.vstack([np.hstack([store.centres, store.boxes[:, 2:]]), on_faces[:, :4]])
        self.starts = starts[np.argsort(regions, kind="stable")]
        self.proposed = np.bincount(regions) - 1
        self.first_starts = np.cumsum(self.proposed + 1) - self.proposed - 1

        self.face_weights = store.face_weights() * np.where(self.proposed, 1, 0.4 * store.sureness**4)
        self.pointed = Chooser((store.points_by_people + 1e-6) * (self.face_weights > 0))
        self.mistake_weights = (
            np.exp(0.7 * self.mistakes[:, 4].clip(max=-1)) * store.trust[self.mistake_photos]
        )
        best = np.full(len(store.boxes), -3, np.float32)
        np.maximum.at(best, owners, on_faces[:, 4])
        self.memory: dict[str, Any] = {
            "faces": torch.tensor(-best).sigmoid(),
            "mistakes": torch.tensor(self.mistakes[:, 4]).sigmoid(),
            "batches": 0,
        }

    def choose(self, random: np.random.Generator) -> tuple[Array, Array, Array, Array]:
        """Some faces and mistakes, and the centre and size of a box near each."""
        if self.memory["batches"] % REWEIGH_EVERY == 0 or not hasattr(self, "choosers"):
            self.choosers = (
                Chooser(self.face_weights * (0.2 + self.memory["faces"].numpy().clip(max=0.6))),
                Chooser(self.mistake_weights * (0.05 + self.memory["mistakes"].numpy().clip(max=0.6)) ** 0.5),
            )
        faces = np.hstack([self.pointed(random, POINTED), self.choosers[0](random, HALF - POINTED)])
        mistakes = self.choosers[1](random, HALF)

        proposed = self.proposed[faces]
        start = sometimes(random, 1 - FROM_LABEL, random.integers(proposed.clip(1)) + (proposed > 0))
        boxes = np.vstack([self.starts[self.first_starts[faces] + start], self.mistakes[mistakes, :4]])
        spread = np.concatenate([np.where(start == 0, 0.08, 0.04), np.full(HALF, 0.04)])
        jitter = spread[:, None] * random.normal(size=(2 * HALF, 3))
        sizes = np.sqrt(boxes[:, 2] * boxes[:, 3])
        centres = boxes[:, :2] + jitter[:, :2] * sizes[:, None]
        return faces, mistakes, centres, sizes * np.exp(1.5 * jitter[:, 2])

    def batch(self, random: np.random.Generator) -> tuple[Tensor, Array, Array, Tensor, Tensor]:
        """The views; which faces and mistakes they show; and the faces' boxes and points in the views."""
        store, count = self.store, 2 * HALF
        faces, mistakes, centres, sizes = self.choose(random)

        # Some are shown as they would look in a smaller picture, and a few are out of focus.
        pixel = 2 ** sometimes(random, 0.1, np.floor(random.random(count) * np.log2(sizes / 5).clip(0)))
        steps = (self.view.scale * sizes + self.view.margin * pixel) / (CELL * self.side)
        axes = random_axes(random, steps, tilted=0.07)
        focus = sometimes(random, 0.03, random.uniform(1, 3, count), np.exp(random.normal(0, 0.15, count)))
        photos = np.hstack([store.photo_of[faces], self.mistake_photos[mistakes]])
        cells = store.sample(photos, make_views(centres, axes, np.maximum(steps * focus, pixel)), self.side)
        cells = truncate(random, retone(random, occlude(random, cells, cells[HALF:])))
        core.normalise_cells(cells)

        inverses = np.linalg.inv(axes[:HALF]) / self.side
        points = (store.points[faces] - centres[:HALF, None]) @ inverses
        points = np.where(np.linalg.det(inverses)[:, None, None] < 0, points[:, MIRRORED], points)
        targets = torch.tensor(seen_boxes(store.boxes[faces], centres[:HALF], inverses)).float()
        return torch.from_numpy(cells), faces, mistakes, targets, torch.tensor(points).float()

    def examples(self, random: np.random.Generator) -> Tensor:
        """A batch of inputs alone."""
        return torch.cat([self.batch(random)[0] for _ in range(4)])

    def loss(self, network: FloatNetwork, random: np.random.Generator) -> Tensor:
        """Cross-entropy on a score that also says how good the box is, with box and landmark losses."""
        cells, faces, mistakes, boxes, points = self.batch(random)
        outputs = network(cells)[0][:, 0, 0]
        misfit, overlap = box_loss(outputs[:HALF, 1:5], boxes)
        sureness = torch.from_numpy(self.store.sureness[faces])
        quality = torch.cat([((overlap - 0.3) / 0.35).clamp(0, 1) * sureness, torch.zeros(HALF)])
        errors = functional.binary_cross_entropy_with_logits(outputs[:, 0], quality, reduction="sum")

        known = ~points[:, 0, 0].isnan()
        trust = torch.from_numpy(np.where(self.store.points_by_people[faces], 1, 0.4).astype(np.float32))
        apart = outputs[:HALF, 5:15].reshape(-1, 5, 2)[known] - points[known]
        drift = (apart.square().sum(2) + 1e-4).sqrt().mean(1) / boxes[known, 2:].prod(1).sqrt()

        wrongness = (outputs[:, 0].detach().sigmoid() - quality).abs().numpy().reshape(2, HALF)
        for name, chosen, part in zip(("faces", "mistakes"), (faces, mistakes), wrongness, strict=True):
            history = self.memory[name].numpy()
            history[chosen] = (history[chosen] + part) / 2
        self.memory["batches"] += 1
        return (errors + 3 * (misfit * sureness).sum() + 6 * (drift * trust[known]).sum()) / len(cells)
