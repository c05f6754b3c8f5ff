"""The convnet's kernels in plain NumPy, and random networks to try them on."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from facedet.methods.convnet.network import RUN_LIMIT, Network, run_peaks


def random_network(layers, rng, head_gain=8):
    """Weights as large as the limit allows, with gains that keep activations alive."""
    channels = [20, *(layer.channels for layer in layers)]
    kernels, affines = [], []
    for layer in layers:
        weights = rng.normal(size=(layer.channels, layer.kernel, layer.kernel, channels[layer.source]))
        weights *= (RUN_LIMIT / run_peaks(weights))[:, None, None, None]
        kernels.append(weights.clip(-128, 127).astype(np.int8))
        gain = 2**16 / np.sqrt((weights**2).sum((1, 2, 3))) * (head_gain / 600 if layer.head else 1)
        affines.append([np.ceil(gain), rng.integers(-(2**18), 2**20, layer.channels)])
    skip_gains = rng.integers(2**14, 2**16, len(layers), np.int32)
    return Network(layers, kernels, np.hstack(affines).astype(np.int32), skip_gains)


def tensors(network, cells):
    """Every tensor of one input, in 64-bit integers."""
    made, first = [cells.astype(np.int64)], 0
    for layer, kernel, skip_gain in zip(network.layers, network.weights, network.skip_gains, strict=True):
        padded = np.pad(made[layer.source], [(layer.padding,) * 2] * 2 + [(0, 0)])
        patches = sliding_window_view(padded, (layer.kernel,) * 2, (0, 1))[:: layer.stride, :: layer.stride]
        gains, biases = network.affine[:, first : first + layer.channels]
        first += layer.channels
        sums = np.tensordot(patches.astype(float), kernel.transpose(3, 1, 2, 0), 3).astype(np.int64)
        value = sums * gains + biases
        if layer.skip >= 0:
            factor = len(value) // len(made[layer.skip])
            value += made[layer.skip].repeat(factor, 0).repeat(factor, 1) * int(skip_gain)
        made.append(value if layer.head else (value >> 16).clip(0, 127))
    return made


def halved(plane):
    padded = np.pad(plane, [(0, n % 2) for n in plane.shape[:2]] + [(0, 0)] * (plane.ndim - 2), "edge")
    return (padded[::2, ::2] + padded[::2, 1::2] + padded[1::2, ::2] + padded[1::2, 1::2] + 2) >> 2


def octaves(picture, count):
    """The grey and the colour of each octave."""
    rgb = np.broadcast_to(picture.reshape(*picture.shape[:2], -1), (*picture.shape[:2], 3)).astype(int)
    height, width = rgb.shape[:2]
    rows, columns = np.arange(0, height, 4), np.arange(0, width, 4)
    red, green, blue = sum(
        rgb[np.minimum(rows + k, height - 1)][:, np.where(columns + 4 <= width, columns + k, width - 1)]
        for k in (1, 2)
    ).transpose(2, 0, 1)
    colour = np.dstack([((256 + 2 * green - red - blue) >> 1).clip(0, 255), abs(red - blue) >> 1])
    found = [((rgb @ [1, 2, 1] + 2) >> 2, colour)]
    while len(found) < count:
        found.append(tuple(map(halved, found[-1])))
    return found


def fold(grey, colour):
    """Cells of planes whose sides are whole numbers of cells."""
    rows, columns = colour.shape[:2]
    blocks = grey.reshape(rows, 4, columns, 4).transpose(0, 2, 1, 3).reshape(rows, columns, 16)
    return np.dstack([blocks, colour, np.zeros((rows, columns, 2), int)])


def interpolated(plane, x, y, outside):
    """Bilinear samples at positions whose origin is the plane's top left corner."""
    height, width = plane.shape
    columns, rows = (x - 0.5).clip(0, width - 1), (y - 0.5).clip(0, height - 1)
    across = np.maximum(1 - abs(columns[..., None] - np.arange(width)), 0)
    down = np.maximum(1 - abs(rows[..., None] - np.arange(height)), 0)
    inside = (x >= 0) & (x < width) & (y >= 0) & (y < height)
    return np.where(inside, ((down @ plane) * across).sum(-1), outside)


def scanned(network, grey, colour, stride):
    """A proposal for each position of both heads, coarse head first."""
    height, width = (-(-n // 16) * 16 for n in grey.shape)
    whole, tint = np.full((height, width), 128), np.full((height // 4, width // 4, 2), (128, 0))
    whole[: grey.shape[0], : grey.shape[1]], tint[: colour.shape[0], : colour.shape[1]] = grey, colour
    made, boxes = tensors(network, fold(whole, tint) >> 1), []
    for head, step in zip(network.heads, (stride, stride / 2), strict=True):
        out = made[head] / 2**20
        centres = np.dstack(np.indices(out.shape[:2])[::-1]) + 0.5 + out[..., 1:3]
        sides = np.exp(out[..., 3:5].clip(-2, 2))
        rolls = np.array([0, 90, 180, -90])[out[..., 5:9].argmax(-1)]
        boxes.append(np.dstack([centres * step, sides * step, out[..., 0], rolls]).reshape(-1, 6))
    return boxes


def random_resnet():
    """Random weights for the stem and first three groups of ResNet-18, under their usual names."""
    import torch

    torch.manual_seed(0)
    parts = {"conv1": torch.nn.Conv2d(3, 64, 7, bias=False), "bn1": torch.nn.BatchNorm2d(64)}
    inputs = 64
    for block, channels in ("1.0", 64), ("1.1", 64), ("2.0", 128), ("2.1", 128), ("3.0", 256), ("3.1", 256):
        shapes = [("conv1", "bn1", inputs, 3), ("conv2", "bn2", channels, 3)]
        if inputs != channels:
            shapes.append(("downsample.0", "downsample.1", inputs, 1))
        for convolution, norm, reads, kernel in shapes:
            parts[f"layer{block}.{convolution}"] = torch.nn.Conv2d(reads, channels, kernel, bias=False)
            parts[f"layer{block}.{norm}"] = torch.nn.BatchNorm2d(channels)
            parts[f"layer{block}.{norm}"].bias.data.normal_(0, 0.3)
        inputs = channels
    return {
        f"{name}.{key}": array for name, part in parts.items() for key, array in part.state_dict().items()
    }
