"""Label assignment: which positions of the proposal network's heads answer for which face."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ..._support.angles import wrapped
from ...methods.convnet.octaves import CELL
from .geometry import Array
from .tiles import Tiles


class Head(NamedTuple):
    """A head's stride, and the smallest and largest face that it is taught, in pixels of its octave."""

    stride: int
    smallest: float
    largest: float


COARSE_HEAD = Head(16, 20.0, 60.0)
FINE_HEAD = Head(8, 6.5, 26.0)


class Assignment(NamedTuple):
    """What a head should give. But for `background`, there is a row for each position near a taught face."""

    background: Array
    """For every position of every tile: whether no face is near."""
    positions: Array
    faces: Array
    """Which face the position is near. Faces are numbered from 0 without gaps."""
    targets: Array
    """That face's centre, from the position, and its sides, in strides."""
    turns: Array
    """The probabilities of its four quarter turns."""
    weights: Array
    """How much the face counts."""
    shares: Array
    """Its weight, divided among its positions."""
    trust: Array
    """How far its box is trusted."""


def assign(tiles: Tiles, head: Head) -> Assignment:
    """Share the positions of a head out among the faces of each tile."""
    side = tiles.cells.shape[1] * CELL // head.stride
    line = (np.arange(side) - (side - 1) / 2) * head.stride
    grid = np.stack(np.meshgrid(line, line), axis=-1).reshape(-1, 2)
    centres, sides = tiles.boxes[:, :2], tiles.boxes[:, 2:]
    sizes = np.sqrt(sides.prod(axis=1))
    reaches = np.maximum(0.8 * head.stride, 0.35 * sizes)[:, None, None]
    near_lines = np.abs(centres[:, :, None] - line) < reaches
    regions, in_tile = np.nonzero((near_lines[:, 1, :, None] & near_lines[:, 0, None]).reshape(-1, len(grid)))
    positions = tiles.tile_of[regions] * len(grid) + in_tile
    offsets = centres[regions] - grid[in_tile]

    # Near any face of about this head's size, taught or not, a proposal is no mistake.
    background = np.ones(len(tiles.cells) * len(grid), bool)
    fair = sizes < 1.5 * head.largest
    if head is COARSE_HEAD:
        fair &= sizes > 0.6 * head.smallest
    background[positions[fair[regions]]] = False

    taught = (tiles.probabilities > 0) & (sizes >= head.smallest) & (sizes <= head.largest)
    claims = np.flatnonzero(taught[regions])
    claims = claims[np.argsort(np.abs(offsets[claims]).max(axis=1))]  # where faces compete, the nearest wins
    winners = claims[np.unique(positions[claims], return_index=True)[1]]
    regions, positions = regions[winners], positions[winners]
    targets = np.hstack([offsets[winners], sides[regions]]) / head.stride

    face_regions, faces, position_counts = np.unique(regions, return_inverse=True, return_counts=True)
    crowd = np.bincount(tiles.tile_of[face_regions])[tiles.tile_of[regions]]
    by_size = np.sqrt(sizes[regions] / head.stride).clip(max=1.3)
    weights = tiles.probabilities[regions] ** 3 * crowd**-0.3 * by_size
    shares = weights / position_counts[faces]
    turns = _turn_targets(tiles.rolls[regions])
    return Assignment(background, positions, faces, targets, turns, weights, shares, tiles.weights[regions])


def _turn_targets(rolls: Array) -> Array:
    """The probabilities of the four quarter turns. A roll near halfway between two shares itself out."""
    apart = np.abs(wrapped(rolls[:, None] - 90 * np.arange(4)))
    return ((55 - apart) / 20).clip(0, 1)


def in_sequence(assignments: Sequence[Assignment]) -> Assignment:
    """One assignment for several heads whose positions are laid end to end."""
    renumbered, positions_before, faces_before = [], 0, 0
    for each in assignments:
        renumbered.append(
            each._replace(positions=each.positions + positions_before, faces=each.faces + faces_before)
        )
        positions_before += len(each.background)
        faces_before += each.faces.max(initial=-1) + 1
    return Assignment(*map(np.concatenate, zip(*renumbered, strict=True)))
