"""The sensitivity analysis of section 3.1 of Rowley, Baluja and Kanade."""

from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ..methods.rowley import Rowley
from ..windows.retina import SIDE, preprocess

if TYPE_CHECKING:
    from matplotlib.figure import Figure

BLOCK = 2


def sensitivity(model: Rowley, faces: ArrayLike, nonfaces: ArrayLike, seed: int = 0) -> NDArray[np.float64]:
    """2 x 10 x 10: each network's sum of squared errors when noise replaces each 2x2 block of its input.

    Args:
        model: The networks.
        faces: N x 20 x 20 grey levels, for which the right output is 1.
        nonfaces: The same, for which it is -1. `facedet.training.rowley.sample_windows` gathers both.
        seed: Fixes the noise.
    """
    parts = preprocess(faces), preprocess(nonfaces)
    inputs, targets = np.concatenate(parts), np.repeat([1, -1], [len(part) for part in parts])
    noise = np.random.default_rng(seed).uniform(-1, 1, (len(inputs), BLOCK, BLOCK))
    errors = np.empty((len(model.retina.networks), SIDE // BLOCK, SIDE // BLOCK))
    for row, column in np.ndindex(errors.shape[1:]):
        noisy = inputs.copy()
        noisy[:, BLOCK * row : BLOCK * (row + 1), BLOCK * column : BLOCK * (column + 1)] = noise
        for each, network in zip(errors, model.retina.networks, strict=True):
            outputs = np.tanh(network.activations(noisy.reshape(-1, SIDE * SIDE)))
            each[row, column] = ((outputs - targets) ** 2).sum()
    return errors


def plot_sensitivity(errors: NDArray[np.float64]) -> "Figure":
    """The paper's Figure 5, seen from above: a map for each network, with the eyes and mouth marked."""
    from matplotlib.figure import Figure

    figure = Figure(figsize=(4.4 * len(errors), 3.8), layout="constrained")
    for number, each in enumerate(errors, 1):
        axes = figure.add_subplot(1, len(errors), number, title=f"Network {number}")
        figure.colorbar(axes.imshow(each, extent=(0, SIDE, SIDE, 0)), label="sum of squared errors")
        axes.plot(*Rowley.frame.points.T, "w+")
    return figure
