"""What the scanning network learns from: mosaics of small tiles, most of them around a face.

A whole photo is nearly all easy background. Tiles put several times as many faces into the same
arithmetic, and the rest show false detections, which the integer network finds afresh as training goes on.
"""

from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from ...methods.convnet.layers import SCAN_HEADS
from ...methods.convnet.octaves import CELL
from .augment import Array, Chooser, make_views, random_axes, retone, seen_boxes, sometimes
from .losses import box_loss
from .mining import BACKGROUND, mine
from .network import FloatNetwork
from .quantise import quantise
from .store import Store

TILE, ACROSS, MOSAICS = 80, 3, 9
TILES = MOSAICS * ACROSS**2
FACE_TILES, MISTAKE_TILES = 38, 38
MINE_EVERY, MINED_PHOTOS, MINED_KEPT = 500, 600, 16_000
"""Each round of bootstrapping scans this many photos and keeps its worst false detections."""
MINED_FROM = np.full(4, -3.5)


def to_mosaics(tiles: Tensor) -> Tensor:
    """Lay N x side x side x channels tiles out in squares."""
    side, channels = tiles.shape[2:]
    grid = tiles.reshape(-1, ACROSS, ACROSS, side, side, channels).transpose(2, 3)
    return grid.reshape(-1, ACROSS * side, ACROSS * side, channels)


def to_tiles(mosaics: Tensor) -> Tensor:
    """Cut mosaics into N x positions x channels."""
    side, channels = mosaics.shape[2] // ACROSS, mosaics.shape[3]
    grid = mosaics.reshape(-1, ACROSS, side, ACROSS, side, channels).transpose(2, 3)
    return grid.reshape(-1, side * side, channels)


class ScanLesson:
    """Batches for the scanning network."""

    def __init__(self, store: Store) -> None:
        self.store = store
        self.faces = Chooser(store.face_weights())
        self.photos = Chooser(np.sqrt(store.sizes.prod(1)) * store.trust * ~store.held_out)
        self.memory: dict[str, Any] = {"mistakes": torch.zeros(0, 4), "batches": 0}

    def spots(self, random: np.random.Generator) -> Array:
        """A row for each tile: the photo, the centre, and the photo's pixels to one of the tile's."""
        store = self.store
        faces = self.faces(random, FACE_TILES)
        sizes = store.face_sizes[faces]
        low, high = np.clip(sizes / 2, 9, 13), np.minimum(sizes * 1.4, 56)
        steps = sizes / (low * (high / low) ** (random.random(FACE_TILES) ** 0.6))
        on_faces = np.column_stack([store.photo_of[faces], store.centres[faces], steps])

        known = self.memory["mistakes"].numpy()
        mistakes = known[random.integers(len(known), size=MISTAKE_TILES) if len(known) else []]
        mistakes[:, 3] *= np.exp(random.normal(0, 0.1, len(mistakes)))

        photos = self.photos(random, TILES - FACE_TILES - len(mistakes))
        widest = np.maximum(store.sizes[photos].min(1) / TILE, 1)
        steps = 0.7 * (widest / 0.7) ** (random.random(len(photos)) ** 1.3)
        anywhere = np.column_stack([photos, random.random((len(photos), 2)) * store.sizes[photos], steps])

        spots = random.permutation(np.vstack([on_faces, mistakes, anywhere]))
        spots[:, 1:3] += random.uniform(-16, 16, (TILES, 2)) * spots[:, 3:]
        return spots

    def bootstrap(self, network: FloatNetwork, random: np.random.Generator) -> None:
        """Replace the older half of the remembered false detections with the network's present ones."""
        scanner = quantise(network, self.examples(random)[:3], careful=False)
        network.train()
        found = mine(
            scanner, self.store, np.unique(self.photos(random, MINED_PHOTOS)), MINED_FROM, progress=False
        )
        wrong = np.flatnonzero(found.regions == BACKGROUND)
        wrong = wrong[np.argsort(-found.boxes[wrong, 4], kind="stable")[:MINED_KEPT]]
        x, y, width, height, _ = found.boxes[wrong].T
        steps = 2 ** np.floor(np.log2(np.sqrt(width * height) / 25).clip(0))
        spots = torch.tensor(np.column_stack([found.photos[wrong], x, y, steps]), dtype=torch.float32)
        self.memory["mistakes"] = torch.cat([self.memory["mistakes"][-MINED_KEPT:], spots])

    def batch(self, random: np.random.Generator) -> tuple[Tensor, Array, Array, Array]:
        """The mosaics; and for each region in sight, its tile, its box there, and how surely it is a face."""
        spots = self.spots(random)
        store, photos, steps = self.store, spots[:, 0].astype(int), spots[:, 3]
        centres, axes = spots[:, 1:3].copy(), random_axes(random, steps, tilted=0.1)
        # Detection reads an octave's pixels as they are, so some tiles are not interpolated either.
        whole = 2 ** np.round(np.log2(steps).clip(0))
        exact = random.random(len(spots)) < 0.3
        axes[exact] = (np.sign(axes) * np.eye(2) * whole[:, None, None])[exact]
        centres[exact] = (np.round(centres / whole[:, None]) * whole[:, None])[exact]
        detail = np.where(exact, whole, steps) * sometimes(random, 0.04, random.uniform(1, 2, len(spots)), 1)
        cells = retone(random, store.sample(photos, make_views(centres, axes, detail), TILE // CELL)) >> 1

        counts = store.starts[photos + 1] - store.starts[photos]
        tiles = np.repeat(np.arange(len(spots)), counts)
        regions = np.arange(len(tiles)) + np.repeat(store.starts[photos] - np.cumsum(counts) + counts, counts)
        boxes = seen_boxes(store.boxes[regions], centres[tiles], np.linalg.inv(axes)[tiles])
        seen = (np.abs(boxes[:, :2]) < (TILE + boxes[:, 2:]) / 2).all(1)
        return to_mosaics(torch.from_numpy(cells)), tiles[seen], boxes[seen], store.sureness[regions[seen]]

    def examples(self, random: np.random.Generator) -> Tensor:
        """A batch of inputs alone."""
        return self.batch(random)[0]

    def loss(self, network: FloatNetwork, random: np.random.Generator) -> Tensor:
        """Cross-entropy on the scores and distance-IoU loss on the boxes, at both heads.

        One proposal a face is enough, so only the best position near a face has to score it. The others
        may do as they like, unless their box is far off.
        """
        if self.memory["batches"] % MINE_EVERY == 0 and self.memory["batches"]:
            self.bootstrap(network, random)
        self.memory["batches"] += 1
        mosaics, tiles, boxes, sureness = self.batch(random)
        total = torch.zeros(())
        for output, head in zip(network(mosaics), SCAN_HEADS, strict=True):
            output = to_tiles(output[..., :5])
            background, regions, places, targets = assign(tiles, boxes, sureness > 0, *head)
            near = output[tiles[regions], places]
            misfit, overlap = box_loss(near[:, 1:], torch.from_numpy(targets))
            by_merit = np.argsort(-(near[:, 0].detach() + 4 * overlap).numpy())
            best = by_merit[np.unique(regions[by_merit], return_index=True)[1]]

            crowd = np.bincount(tiles[regions[best]], minlength=TILES)[tiles[regions]]
            weights = sureness[regions] ** 3 * crowd**-0.3 * (targets[:, 2:].prod(1) ** 0.25).clip(max=1.3)
            shares = weights / np.bincount(regions)[regions]
            missed = functional.softplus(-near[best, 0]) @ torch.tensor(weights[best], dtype=torch.float32)
            false = (functional.softplus(output[..., 0]) * torch.from_numpy(background)).sum()
            astray = torch.tensor(0.3 * weights, dtype=torch.float32) * (overlap < 0.4)
            astray[best] = 0
            false = false + functional.softplus(near[:, 0]) @ astray
            total = total + missed + false + 2 * misfit @ torch.tensor(shares, dtype=torch.float32)
        return total / TILES


def assign(
    tiles: Array, boxes: Array, is_face: Array, stride: int, smallest: float, largest: float
) -> tuple[Array, Array, Array, Array]:
    """For one head: the background positions; and each one near a face, as region, place and box."""
    line = np.arange(stride / 2, TILE, stride) - TILE / 2
    positions = np.stack(np.meshgrid(line, line), -1).reshape(-1, 2)
    sizes = np.sqrt(boxes[:, 2] * boxes[:, 3])
    offsets = boxes[:, None, :2] - positions
    distances = np.maximum(np.abs(offsets[..., 0]), np.abs(offsets[..., 1]))
    near = distances < np.maximum(0.8 * stride, 0.35 * sizes)[:, None]

    # Near any face of about this head's size, taught or not, a proposal is no mistake.
    background = np.ones((TILES, len(positions)), np.float32)
    fair = (sizes < 1.5 * largest) & (sizes > (0.6 * smallest if stride > 8 else 0))
    regions, places = np.nonzero(fair[:, None] & near)
    background[tiles[regions], places] = 0

    taught = is_face & (sizes >= smallest) & (sizes <= largest) & (np.abs(boxes[:, :2]).max(1) < TILE / 2 - 2)
    regions, places = np.nonzero(taught[:, None] & near)
    order = np.argsort(distances[regions, places])  # where faces compete, the nearest has the position
    order = order[np.unique((tiles[regions] * len(positions) + places)[order], return_index=True)[1]]
    regions, places = regions[order], places[order]
    targets = np.hstack([offsets[regions, places], boxes[regions, 2:]]).astype(np.float32) / stride
    return background, regions, places, targets
