"""Duta-Jain and Sung-Poggio in plain, vectorised NumPy, for the tests and benchmarks to compare against."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from facedet.features import TRANSLATIONS
from facedet.methods.sung_poggio import MASK
from rowley_reference import lighting, shrink


def distances(clusters, points):
    """N x 2 x M, with one matrix product for all the clusters' axes."""
    count, rank, size = clusters.axes.shape
    centroids = clusters.centroids.astype(points.dtype)
    along = (points @ clusters.axes.reshape(-1, size).T).reshape(-1, count, rank)
    along -= np.einsum("mkd,md->mk", clusters.axes, centroids)
    along *= along
    whole = np.einsum("nd,nd->n", points, points)[:, None] - 2 * points @ centroids.T + (centroids**2).sum(1)
    return np.stack([np.einsum("nmk,mk->nm", along, 1 / clusters.variances), whole - along.sum(2)], 1)


def mid_ranks(rows):
    """For each pixel of rows of grey levels, twice the pixels that are darker plus those that are equal."""
    bins = rows + 256 * np.arange(len(rows))[:, None]
    counts = np.bincount(bins.ravel(), minlength=256 * len(rows)).reshape(-1, 256)
    return (2 * counts.cumsum(1) - counts).ravel()[bins]


def equalise(windows):
    pixels = windows[0].size
    levels = 16 * mid_ranks(windows.reshape(-1, pixels)) // pixels
    return levels.astype(np.uint8).reshape(windows.shape)


def subsampled_picture(windows):
    count, height, width = windows.shape
    return windows.reshape(count, 8, height // 8, 6, width // 6).mean((2, 4), np.float32).reshape(-1, 48)


def region_histograms(windows):
    count, height, width = windows.shape
    regions = windows.reshape(count, 4, height // 4, 3, width // 3).swapaxes(2, 3).reshape(count * 12, -1)
    bins = regions // 4 + 8 * np.arange(count * 12)[:, None]
    counts = np.bincount(bins.ravel(), minlength=count * 96).reshape(-1, 96)
    return counts.astype(np.float32) / regions.shape[1]


def texture_correlations(windows, translations):
    count, height, width = windows.shape
    pixels = windows.astype(np.float32)
    out = np.zeros((count, len(translations)), np.float32)
    for column, (dx, dy) in enumerate(translations):
        here = pixels[:, max(-dy, 0) : height - max(dy, 0), max(-dx, 0) : width - max(dx, 0)]
        there = pixels[:, max(dy, 0) : height - max(-dy, 0), max(dx, 0) : width - max(-dx, 0)]
        here, there = here.reshape(count, -1), there.reshape(count, -1)
        here, there = here - here.mean(1, keepdims=True), there - there.mean(1, keepdims=True)
        spread = np.sqrt(np.einsum("ni,ni->n", here, here) * np.einsum("ni,ni->n", there, there))
        np.divide(np.einsum("ni,ni->n", here, there), spread, out=out[:, column], where=spread > 0)
    return out


def duta_jain(model, windows):
    """3 x N margins, one row for each feature set."""
    levels, margins = equalise(windows), []
    sets = subsampled_picture(levels), region_histograms(levels), texture_correlations(levels, TRANSLATIONS)
    for (clusters, radii), points in zip(model.concept, sets, strict=True):
        squared = distances(clusters, points)[:, 0]
        margins.append(1 - np.sqrt(squared.min(1)) / radii[squared.argmin(1)])
    return np.array(margins)


def sung_poggio(model, windows):
    """2 x N margins: the perceptron's and the network's."""
    clusters, perceptron, network = model.classifiers
    inside, outside = distances(clusters, lighting(windows, MASK)[:, MASK].astype(np.float32)).swapaxes(0, 1)
    normalisers = clusters.axes.shape[1] * np.log(2 * np.pi) + np.log(clusters.variances).sum(1)
    inputs = np.hstack([(normalisers + inside) / 2, np.sqrt(np.maximum(outside, 0))])
    return np.array([inputs @ perceptron[:-1] + perceptron[-1], network.activations(inputs)])


def scan(classify, model, grey):
    """For each level, classifiers x rows x columns of margins. It takes a row of windows at a time."""
    found, shape = [], (model.frame.height, model.frame.width)
    while grey.shape[0] >= shape[0] and grey.shape[1] >= shape[1]:
        found.append(np.stack([classify(model, row) for row in sliding_window_view(grey, shape)], 1))
        grey = shrink(grey)
    return found
