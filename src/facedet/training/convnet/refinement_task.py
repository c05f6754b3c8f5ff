"""What a refinement stage learns from: labelled faces against the false boxes of the stage before it.

Examples that it gets wrong are drawn more often, up to a limit that keeps wrong labels from taking over.
"""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from ...isa import core
from ...methods.convnet.columns import (
    BOX,
    CENTRE,
    HEAD_BOX,
    HEAD_LOGIT,
    HEAD_POINTS,
    LOGIT,
    MIRRORED_POINTS,
    ROLL,
    SIDES,
)
from ...methods.convnet.octaves import CELL
from ...methods.convnet.refinement import TILTED, CropSize
from .augment import blank, obscure, pixel_offsets, retone
from .geometry import (
    Array,
    Chooser,
    clipped,
    make_crops,
    nearest_quarter_turn,
    random_axes,
    random_tilts,
    seen_boxes,
    sometimes,
)
from .losses import box_loss
from .mining import BACKGROUND, Mined
from .network import FloatNetwork
from .store import Store

FACES = 136
NEGATIVES = 120
"""A batch is this many faces, and then this many false boxes."""
POINTED_SHARE = 0.18
"""The share of a batch's faces that are chosen because people placed their points."""
REWEIGH_EVERY = 250
FROM_LABEL_SHARE = 0.1
"""How often a proposed face is cropped at its own box. A crop that fits the label gives the answer away."""

ODDS_EXPONENT = 0.7
"""A false box is drawn in proportion to this power of its odds, up to a cap on its logit."""
LOGIT_CAP = -1.0
SCENERY_LOGIT_CAP = 2.5
SCENERY_WEIGHT = 2
"""The most confident false boxes are often faces that the labels missed, but never in scenery."""

LARGEST_UNSURE_FACE = 32
"""Pixels. A larger region that a labelling model was unsure of is not taught: many are dogs."""
SMALLEST_HARD_FACE = 28
"""Pixels. Smaller faces are not obscured or cut by an edge: they are hard enough."""
SHRUNK_SHARE = 0.08
OBSCURED_SHARE = 0.2
CUT_SHARE = 0.07
MISTURNED_SHARE = 0.01
"""How often a crop is turned wrongly, as it is when the stage before mistakes the roll."""

BOX_WEIGHT = 4.0
POINT_WEIGHT = 12.0
MODEL_POINT_WEIGHT = 0.3
"""How much model-labelled points count beside those that people placed."""


class Batch(NamedTuple):
    """Crops of faces and then of negatives, with the faces' labels in quarters of a crop's side.

    A batch that is a multiple of the usual size holds that many such parts, one after another.
    """

    cells: Tensor
    faces: Array
    negatives: Array
    boxes: Array
    points: Array
    altered: Array
    """Which crops were obscured or cut."""


def _sigmoid(logits: Array) -> Array:
    return 0.5 + 0.5 * np.tanh(logits / 2)


class RefinementTask:
    """Batches of crops that are `side` cells wide, each `multiple` times the usual size, and their loss.

    `hardship` multiplies the shares of crops that are obscured, and that are cut by an edge.
    """

    def __init__(
        self,
        store: Store,
        mined: Mined,
        crop_size: CropSize,
        side: int,
        multiple: int = 1,
        shrunk_share: float = SHRUNK_SHARE,
        hardship: float = 1,
    ) -> None:
        self.multiple, self.shrunk_share, self.hardship = multiple, shrunk_share, hardship
        self.store, self.crop_size, self.side = store, crop_size, side
        self.batch_size = multiple * (FACES + NEGATIVES)
        wrong = mined.regions == BACKGROUND
        self.negatives, self.negative_photos = mined.proposals[wrong], mined.photos[wrong]
        if not len(self.negatives):
            raise ValueError(
                "the networks found no false faces to learn from: add photos with more background"
            )

        # A face is cropped at its own box, or at any proposal on it, however badly placed.
        on_faces, owners = mined.proposals[mined.regions >= 0], mined.regions[mined.regions >= 0]
        labels = np.zeros((len(store.boxes), core.PROPOSAL_COLUMNS), np.float32)
        labels[:, CENTRE], labels[:, SIDES] = store.centres, store.boxes[:, 2:]
        labels[:, ROLL] = nearest_quarter_turn(store.rolls)
        regions = np.concatenate([np.arange(len(labels)), owners])
        self.starts = np.vstack([labels, on_faces])[np.argsort(regions, kind="stable")]
        self.proposal_counts = np.bincount(regions) - 1
        self.first_starts = np.cumsum(self.proposal_counts + 1) - self.proposal_counts - 1

        best_logits = np.full(len(labels), -3, np.float32)
        np.maximum.at(best_logits, owners, on_faces[:, LOGIT])
        self.is_clear = best_logits > 0
        self.face_weights = store.face_weights() * np.where(
            self.proposal_counts, 1, 0.2 * store.probabilities**4
        )
        self.face_weights[(store.probabilities < 1) & (store.face_sizes > LARGEST_UNSURE_FACE)] = 0
        self.pointed = Chooser.of((store.points_by_people + 1e-6) * (self.face_weights > 0))
        in_scenery = store.scenery[self.negative_photos]
        caps = np.where(in_scenery, SCENERY_LOGIT_CAP, LOGIT_CAP)
        self.negative_weights = np.exp(ODDS_EXPONENT * np.minimum(self.negatives[:, LOGIT], caps))
        self.negative_weights *= np.where(in_scenery, SCENERY_WEIGHT, 1)
        self.negative_weights *= store.background_weights[self.negative_photos]
        self.state = {
            "face_errors": torch.from_numpy(_sigmoid(-best_logits)),
            "negative_errors": torch.from_numpy(_sigmoid(self.negatives[:, LOGIT])),
            "face_totals": torch.zeros(len(labels), dtype=torch.float64),
            "negative_totals": torch.zeros(len(self.negatives), dtype=torch.float64),
        }
        self._reweigh()

    def _reweigh(self) -> None:
        """Set how often each example is drawn, from its errors so far."""
        faces = self.face_weights * (0.25 + self.state["face_errors"].numpy().clip(max=0.6))
        negatives = self.negative_weights * np.sqrt(
            0.05 + self.state["negative_errors"].numpy().clip(max=0.6)
        )
        self.state["face_totals"].numpy()[:] = Chooser.of(faces).totals
        self.state["negative_totals"].numpy()[:] = Chooser.of(negatives).totals

    def prepare(self, network: FloatNetwork, step: int, random: np.random.Generator) -> None:
        """At times, weigh the examples afresh."""
        if step % REWEIGH_EVERY == 0:
            self._reweigh()

    def _choose(self, random: np.random.Generator) -> tuple[Array, Array, Array]:
        """Some faces and negatives, and the proposal, a little moved, at which to crop each."""
        any_face = Chooser(self.state["face_totals"].numpy())
        pointed = round(POINTED_SHARE * FACES)
        faces = np.hstack([self.pointed(random, pointed), any_face(random, FACES - pointed)])
        negatives = Chooser(self.state["negative_totals"].numpy())(random, NEGATIVES)

        counts = self.proposal_counts[faces]
        start = sometimes(random, 1 - FROM_LABEL_SHARE, random.integers(counts.clip(1)) + (counts > 0))
        proposals = np.vstack([self.starts[self.first_starts[faces] + start], self.negatives[negatives]])
        spread = np.concatenate([np.where(start == 0, 0.08, 0.03), np.full(NEGATIVES, 0.03)])[:, None]
        sizes = np.sqrt(proposals[:, SIDES].prod(axis=1, keepdims=True))
        proposals[:, CENTRE] += spread * sizes * random.normal(size=(len(proposals), 2))
        proposals[:, SIDES] *= np.exp(1.5 * spread * random.normal(size=(len(proposals), 1)))
        return faces, negatives, proposals

    def batch(self, random: np.random.Generator) -> Batch:
        """Draw a batch."""
        cells, *labels = zip(*(self._part(random) for _ in range(self.multiple)), strict=True)
        return Batch(torch.cat(cells), *map(np.concatenate, labels))

    def _part(self, random: np.random.Generator) -> Batch:
        """Draw crops as detection would take them, and then change some."""
        store, count = self.store, FACES + NEGATIVES
        faces, negatives, proposals = self._choose(random)
        photos = np.hstack([store.photo_of[faces], self.negative_photos[negatives]])
        labelled = np.hstack([store.centres[faces], store.boxes[faces, 2:]])
        can_be_hard = np.sqrt(proposals[:, SIDES].prod(axis=1)) >= SMALLEST_HARD_FACE
        can_be_hard[:FACES] &= self.is_clear[faces]

        cut = can_be_hard & (random.random(count) < self.hardship * CUT_SHARE)
        low, high = _random_frames(random, np.vstack([labelled, proposals[FACES:, BOX]]), cut)
        labelled = clipped(labelled, low[:FACES], high[:FACES])
        proposals[:, BOX] = clipped(proposals[:, BOX], low, high)
        centres, sizes = proposals[:, CENTRE], np.sqrt(proposals[:, SIDES].prod(axis=1)).clip(2)

        # Some are shown as they would look in a smaller picture, and a few are out of focus.
        halvings = sometimes(
            random, self.shrunk_share, np.floor(random.random(count) * np.log2(sizes / 5).clip(0))
        )
        pixel = 2 ** np.where(cut, 0, halvings)
        # Training's photos are reduced, so some crops take the margin of a face that is larger.
        margin = self.crop_size.margin * sometimes(
            random, 0.4, np.where(sizes > 44, random.random(count), 1), 1
        )
        steps = (self.crop_size.scale * sizes + margin * pixel) / (CELL * self.side)
        turns = np.where(np.abs(proposals[:, ROLL]) > TILTED, proposals[:, ROLL], 0)
        turns = turns + random_tilts(random, count, 0.07)
        turns += sometimes(random, MISTURNED_SHARE, 90 * random.integers(1, 4, count) * can_be_hard)
        axes = random_axes(random, steps, turns)
        focus = sometimes(random, 0.03, random.uniform(1, 3, count), np.exp(random.normal(0, 0.15, count)))
        cells = store.sample(photos, make_crops(centres, axes, np.maximum(steps * focus, pixel)), self.side)

        obscured = (
            can_be_hard & ~cut & (halvings == 0) & (random.random(count) < self.hardship * OBSCURED_SHARE)
        )
        obscure(random, cells, np.zeros((count, 2)), sizes / steps, obscured, cells[FACES:].copy())
        retone(random, cells)
        offsets = np.stack(pixel_offsets(self.side), axis=-1)
        for index in np.flatnonzero(cut):
            places = centres[index] + offsets @ axes[index]
            blank(cells[index], ((places < low[index]) | (places > high[index])).any(axis=-1))
        core.normalise_cells(cells)

        inverse_axes = np.linalg.inv(axes[:FACES]) / self.side
        points = (store.points[faces] - centres[:FACES, None]) @ inverse_axes
        points = np.where(np.linalg.det(inverse_axes)[:, None, None] < 0, points[:, MIRRORED_POINTS], points)
        corner_boxes = np.hstack([labelled[:, :2] - labelled[:, 2:] / 2, labelled[:, 2:]])
        boxes = seen_boxes(corner_boxes, centres[:FACES], inverse_axes)
        return Batch(torch.from_numpy(cells), faces, negatives, boxes, points, obscured | cut)

    def examples(self, random: np.random.Generator) -> Tensor:
        """Some inputs alone."""
        return torch.cat([self._part(random).cells for _ in range(4)])

    def loss(self, network: FloatNetwork, batch: Batch) -> Tensor:
        """Cross-entropy on a score that also says how good the box is, with box and landmark losses."""
        store, faces, beside = self.store, batch.faces, network.beside
        parts = network(batch.cells)[0].reshape(self.multiple, FACES + NEGATIVES, -1)
        logits, heads = parts[..., HEAD_LOGIT], parts[:, :FACES].flatten(0, 1)
        box_losses, ious = box_loss(heads[:, HEAD_BOX], beside(batch.boxes))
        quality = ((ious - 0.25) / 0.35).clamp(0, 1) * beside(store.probabilities[faces])
        quality = functional.pad(quality.reshape(-1, FACES), (0, NEGATIVES))
        scores = functional.binary_cross_entropy_with_logits(logits, quality, reduction="sum")
        boxes = box_losses @ beside(
            store.probabilities[faces] * np.where(store.box_by_people[faces], 1.3, 0.8)
        )

        point_weights = store.has_points[faces] * np.where(
            store.points_by_people[faces], 1, MODEL_POINT_WEIGHT
        )
        offsets = heads[:, HEAD_POINTS].reshape(-1, 5, 2) - beside(np.nan_to_num(batch.points))
        distances = (offsets.square().sum(2) + 1e-4).sqrt().mean(1)
        points = distances @ beside(point_weights / np.sqrt(batch.boxes[:, 2:].prod(axis=1)))

        self._remember(batch, (logits.detach().sigmoid() - quality).abs().cpu().numpy())
        return (scores + BOX_WEIGHT * boxes + POINT_WEIGHT * points) / self.batch_size

    def _remember(self, batch: Batch, errors: Array) -> None:
        """Average each unaltered example's error with what it was before."""
        plain = ~batch.altered.reshape(errors.shape)
        for name, examples, columns in (
            ("face_errors", batch.faces, slice(FACES)),
            ("negative_errors", batch.negatives, slice(FACES, None)),
        ):
            history, chosen = self.state[name].numpy(), examples[plain[:, columns].ravel()]
            history[chosen] = (history[chosen] + errors[:, columns][plain[:, columns]]) / 2


def _random_frames(random: np.random.Generator, centre_boxes: Array, cut: Array) -> tuple[Array, Array]:
    """The corners of a picture whose edges cut each box where `cut` says so: on one side, or all round."""
    count = len(centre_boxes)
    margins = np.full((count, 2, 2), 1e3)  # before and after the box, in x and y, as shares of its sides
    one_side = np.arange(count), random.integers(2, size=count), random.choice(2, count, p=[0.7, 0.3])
    margins[one_side] = random.uniform(-0.66, -0.1, count)
    close_up = random.random(count) < 0.35
    margins[close_up] = random.uniform(-0.22, 0.06, (close_up.sum(), 2, 2))
    margins[~cut] = 1e3
    centres, sides = centre_boxes[:, :2], centre_boxes[:, 2:]
    return centres - sides * (0.5 + margins[:, 0]), centres + sides * (0.5 + margins[:, 1])
