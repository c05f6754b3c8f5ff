"""Rowley's scan in plain, vectorised NumPy, to check and time the kernels against."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from facedet.windows.retina import preprocess


def sample(level, x, y):
    """Bilinear values at points whose pixel centres are whole numbers; the edge repeats."""
    x, y = np.clip(x, 0, level.shape[1] - 1), np.clip(y, 0, level.shape[0] - 1)
    left, top = x.astype(int), y.astype(int)
    padded = np.pad(level.astype(float), (0, 1), "edge")
    upper, lower = (
        padded[row, left] * (1 - x + left) + padded[row, left + 1] * (x - left) for row in (top, top + 1)
    )
    return upper * (1 - y + top) + lower * (y - top)


def shrink(level):
    y, x = (1.2 * (np.arange(side * 5 // 6) + 0.5) - 0.5 for side in level.shape)
    return np.floor(sample(level, x[None, :], y[:, None]) + 0.5 + 1e-6).astype(np.uint8)


def lighting(windows, mask, plane=True):
    pixels, inside = windows.reshape(len(windows), mask.size).astype(float), mask.ravel()
    if plane:
        y, x = np.indices(mask.shape).reshape(2, -1)
        basis = np.stack([2 * x - (mask.shape[1] - 1), 2 * y - (mask.shape[0] - 1), np.ones(mask.size)])
        fitted = np.floor(64 * pixels[:, inside] @ np.linalg.pinv(basis[:, inside]) + 0.5 + 1e-7) / 64
        pixels = np.clip(pixels - np.floor(fitted @ basis + 0.5) + 128, 0, 255)
    bins = pixels.astype(int) + 256 * np.arange(len(windows))[:, None]
    counts = np.bincount(bins[:, inside].ravel(), minlength=256 * len(windows)).reshape(-1, 256)
    ranks = (counts.cumsum(axis=1) - counts / 2) / inside.sum()
    return (2 * ranks - 1).ravel()[bins].reshape(windows.shape)


def activations(networks, windows):
    inputs = lighting(windows, preprocess.mask).reshape(-1, 400).astype(np.float32)
    return np.array([network.activations(inputs) for network in networks])


def scan(networks, grey):
    """For each level, networks x rows x columns of activations. It takes a row of windows at a time."""
    found = []
    while min(grey.shape) >= 20:
        found.append(np.stack([activations(networks, row) for row in sliding_window_view(grey, (20, 20))], 1))
        grey = shrink(grey)
    return found
