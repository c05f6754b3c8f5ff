"""What the scanning network learns from: mosaics of small tiles, most of them around a face.

A whole photo is nearly all easy background. Tiles put several times as many faces, and the network's
own recent mistakes, into the same arithmetic.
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
from .network import FloatNetwork
from .store import Store

TILE, ACROSS, MOSAICS = 80, 3, 9
TILES = MOSAICS * ACROSS**2
FACE_TILES, BACKGROUND_TILES = 45, 20
REPLAYED = TILES - FACE_TILES - BACKGROUND_TILES
REMEMBERED, MEMORY = 6, 20_000
"""How many of a batch's worst fresh tiles are kept for replay, and how many are kept in all."""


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
        thorough = np.bincount(store.photo_of, store.box_by_people, len(store.sizes)) > 0
        self.photos = Chooser(np.sqrt(store.sizes.prod(1)) * np.where(thorough, 2, 1) * ~store.held_out)
        self.memory: dict[str, Any] = {"spots": torch.zeros(MEMORY, 4), "count": 0}

    def spots(self, random: np.random.Generator) -> Array:
        """A row for each tile: the photo, the centre, and the photo's pixels to one of the tile's."""
        store = self.store
        faces = self.faces(random, FACE_TILES)
        sizes = store.face_sizes[faces]
        low, high = np.clip(sizes / 2, 8, 11), np.minimum(sizes * 1.4, 56)
        steps = sizes / (low * (high / low) ** (random.random(FACE_TILES) ** 0.65))
        centres = store.centres[faces] + random.uniform(-22, 22, (FACE_TILES, 2)) * steps[:, None]
        on_faces = np.column_stack([store.photo_of[faces], centres, steps])

        known = min(self.memory["count"], MEMORY)
        photos = self.photos(random, BACKGROUND_TILES + (0 if known else REPLAYED))
        widest = np.maximum(store.sizes[photos].min(1) / TILE, 1)
        steps = 0.7 * (widest / 0.7) ** (random.random(len(photos)) ** 1.3)
        anywhere = np.column_stack([photos, random.random((len(photos), 2)) * store.sizes[photos], steps])

        again = self.memory["spots"].numpy()[random.integers(known, size=REPLAYED) if known else []]
        again[:, 1:3] += random.uniform(-8, 8, (len(again), 2)) * again[:, 3:]
        again[:, 3] *= np.exp(random.normal(0, 0.1, len(again)))
        return np.vstack([on_faces, anywhere, again])

    def batch(self, random: np.random.Generator, spots: Array) -> tuple[Tensor, Array, Array, Array]:
        """The mosaics; and for each region in sight, its tile, its box there, and whether it is a face."""
        store, photos, steps = self.store, spots[:, 0].astype(int), spots[:, 3]
        centres, axes = spots[:, 1:3].copy(), random_axes(random, steps, tilted=0.12)
        # Detection reads an octave's pixels as they are, so some tiles are not interpolated either.
        whole = 2 ** np.round(np.log2(steps).clip(0))
        exact = random.random(len(spots)) < 0.3
        axes[exact] = (np.sign(axes) * np.eye(2) * whole[:, None, None])[exact]
        centres[exact] = (np.round(centres / whole[:, None]) * whole[:, None])[exact]
        detail = np.where(exact, whole, steps) * sometimes(random, 0.08, random.uniform(1, 3, len(spots)), 1)
        cells = retone(random, store.sample(photos, make_views(centres, axes, detail), TILE // CELL)) >> 1

        counts = store.starts[photos + 1] - store.starts[photos]
        tiles = np.repeat(np.arange(len(spots)), counts)
        regions = np.arange(len(tiles)) + np.repeat(store.starts[photos] - np.cumsum(counts) + counts, counts)
        boxes = seen_boxes(store.boxes[regions], centres[tiles], np.linalg.inv(axes)[tiles])
        seen = (np.abs(boxes[:, :2]) < (TILE + boxes[:, 2:]) / 2).all(1)
        return to_mosaics(torch.from_numpy(cells)), tiles[seen], boxes[seen], store.is_face[regions[seen]]

    def examples(self, random: np.random.Generator) -> Tensor:
        """A batch of inputs alone."""
        return self.batch(random, self.spots(random))[0]

    def loss(self, network: FloatNetwork, random: np.random.Generator) -> Tensor:
        """Quality focal loss on the scores and distance-IoU loss on the boxes, at both heads."""
        spots = self.spots(random)
        order = random.permutation(TILES)
        mosaics, tiles, boxes, is_face = self.batch(random, spots[order])
        tile_losses, box_losses = torch.zeros(TILES), torch.zeros(())
        for output, head in zip(network(mosaics), SCAN_HEADS, strict=True):
            output = to_tiles(output[..., :5])
            weights, where, targets = assign(tiles, boxes, is_face, *head)
            misfit, overlap = box_loss(output[where][:, 1:], targets)
            logits = output[..., 0] - 4
            quality = torch.zeros_like(logits).index_put_(where, overlap)
            errors = functional.binary_cross_entropy_with_logits(logits, quality, reduction="none")
            tile_losses = tile_losses + (errors * (logits.sigmoid() - quality).square() * weights).sum(1)
            box_losses = box_losses + (misfit * weights[where]).sum()

        fresh = tile_losses.detach().numpy()[np.argsort(order)][:-REPLAYED]
        fresh[FACE_TILES:] *= 4  # a false detection on background competes with whole crowds
        slots = (self.memory["count"] + np.arange(REMEMBERED)) % MEMORY
        self.memory["spots"].numpy()[slots] = spots[np.argsort(fresh)[-REMEMBERED:]]
        self.memory["count"] += REMEMBERED
        return (tile_losses.sum() + 0.8 * box_losses) / TILES


def assign(
    tiles: Array, boxes: Array, is_face: Array, stride: int, smallest: float, largest: float
) -> tuple[Tensor, tuple[Tensor, Tensor], Tensor]:
    """For one head: the weight of every position, the positions that answer for a face, and their boxes."""
    line = np.arange(stride / 2, TILE, stride) - TILE / 2
    positions = np.stack(np.meshgrid(line, line), -1).reshape(-1, 2)
    sizes = np.sqrt(boxes[:, 2] * boxes[:, 3])
    offsets = boxes[:, None, :2] - positions
    distances = np.maximum(np.abs(offsets[..., 0]), np.abs(offsets[..., 1]))
    taught = is_face & (sizes >= smallest) & (sizes <= largest) & (np.abs(boxes[:, :2]).max(1) < TILE / 2)

    # Near a face of about this head's size, but not taught, either answer is fair.
    weights = np.ones((TILES, len(positions)), np.float32)
    fair = ~taught & (sizes < 1.6 * largest) & (sizes > (0.6 * smallest if stride > 8 else 0))
    regions, places = np.nonzero(fair[:, None] & (distances < np.maximum(0.75 * stride, 0.4 * sizes)[:, None]))
    weights[tiles[regions], places] = 0

    regions, places = np.nonzero(taught[:, None] & (distances < np.maximum(0.7 * stride, 0.28 * sizes)[:, None]))
    order = np.argsort(distances[regions, places])  # where faces compete, the nearest has the position
    order = order[np.unique((tiles[regions] * len(positions) + places)[order], return_index=True)[1]]
    regions, places = regions[order], places[order]
    crowd = np.bincount(tiles, taught, TILES)[tiles[regions]]
    weights[tiles[regions], places] = crowd**-0.25
    targets = np.hstack([offsets[regions, places], boxes[regions, 2:]]).astype(np.float32) / stride
    where = torch.from_numpy(tiles[regions]), torch.from_numpy(places)
    return torch.from_numpy(weights), where, torch.from_numpy(targets)
