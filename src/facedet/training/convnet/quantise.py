"""From floating point to the integer network, and back for fine-tuning."""

import numpy as np
import torch
from torch import Tensor, nn

from ...methods.convnet.network import ACTIVATION_UNIT, HEAD_UNIT, RUN_LIMIT, TOP, Network, run_peaks
from .augment import Array
from .network import INPUT_STEP, INPUT_ZERO, FloatNetwork

ACTIVATION_STEP = 1 / 16
"""What one integer step stands for in a network that came from integers."""


def _best_step(activations: Tensor) -> float:
    """The step that loses least to rounding and clipping together."""
    values = activations[activations > 0]
    values = values[:: len(values) // 200_000 + 1]
    if not len(values):
        return ACTIVATION_STEP
    steps = values.max() / TOP * torch.linspace(0.2, 1, 17)
    errors = [(values - TOP * step).clamp(min=0).square().mean() + step**2 / 12 for step in steps]
    return float(steps[int(torch.stack(errors).argmin())])


def _rounded(weights: Array, inputs: Array) -> Array:
    """Round outputs x inputs weights, letting later ones make up for earlier ones' error on `inputs`."""
    moments = inputs.T @ inputs / len(inputs)
    moments = moments + (0.02 * moments.diagonal().mean() + 1e-6) * np.eye(len(moments))
    spread = np.linalg.cholesky(np.linalg.inv(moments)).T
    columns = weights.T.copy()
    for index, column in enumerate(columns):
        whole = column.round().clip(-TOP, TOP)
        columns[index + 1 :] -= np.outer(spread[index, index + 1 :], (column - whole) / spread[index, index])
        column[:] = whole
    return columns.T


@torch.no_grad()
def quantise(network: FloatNetwork, cells: Tensor, careful: bool = True) -> Network:
    """The integer network that comes closest on these example inputs. `careful` rounding takes longer."""
    tensors = network.eval().tensors(cells)
    steps, kernels, affines, skip_gains = [INPUT_STEP], [], [], []
    parts = zip(network.layers, network.convolutions, network.norms, tensors[1:], strict=True)
    for layer, convolution, norm, output in parts:
        if isinstance(norm, nn.BatchNorm2d):
            convolution = nn.utils.fuse_conv_bn_eval(convolution, norm)
        assert convolution.bias is not None
        steps.append(HEAD_UNIT / ACTIVATION_UNIT if layer.head else _best_step(output))
        unit = steps[-1] * ACTIVATION_UNIT
        weights = convolution.weight.permute(0, 2, 3, 1).double().numpy() * steps[layer.source] / unit
        patches = nn.functional.unfold(tensors[layer.source], layer.kernel, 1, layer.padding, layer.stride)
        patches = patches.unflatten(1, (-1, layer.kernel**2)).permute(0, 3, 2, 1).flatten(0, 1).flatten(1)
        inputs = patches[:: len(patches) // 8000 + 1].double().numpy() / steps[layer.source]

        flat = weights.reshape(layer.channels, -1)
        gains = np.ceil(np.maximum(run_peaks(weights) / (RUN_LIMIT - 3), np.abs(flat).max(1) / TOP)).clip(1)
        while True:  # rounding can push a sum past the limit; such a channel gets a coarser step
            kernel = flat / gains[:, None]
            kernel = _rounded(kernel, inputs - inputs.mean(0)) if careful else kernel.round()
            over = run_peaks(kernel.reshape(weights.shape)) > RUN_LIMIT
            if not over.any():
                break
            gains[over] = np.ceil(gains[over] * 1.04)

        biases = convolution.bias.double().numpy() / unit + (flat - kernel * gains[:, None]) @ inputs.mean(0)
        biases += _integer_offsets(kernel, gains, layer.source, layer.head)
        kernels.append(np.ascontiguousarray(kernel.reshape(weights.shape), np.int8))
        affines.append(np.stack([gains, biases]).round().astype(np.int32))
        skip_gains.append(round(steps[layer.skip] / unit) if layer.skip >= 0 else 0)
    return Network(network.layers, kernels, np.hstack(affines), np.array(skip_gains, np.int32))


def _integer_offsets(kernel: Array, gains: Array, source: int, head: bool) -> Array:
    """What a bias gains in integers: half a step, so that the shift rounds, and the input's zero."""
    zero = INPUT_ZERO if source == 0 else 0
    return (0 if head else 0.5 / ACTIVATION_UNIT) - zero * gains * kernel.reshape(len(kernel), -1).sum(
        1, float
    )


def dequantise(network: Network) -> FloatNetwork:
    """A floating-point network that computes the same, without the rounding."""
    floats = FloatNetwork(network.layers, normalised=False)
    steps, first = [INPUT_STEP], 0
    for layer, convolution, kernel, skip_gain in zip(
        network.layers, floats.convolutions, network.weights, network.skip_gains.tolist(), strict=True
    ):
        step = HEAD_UNIT / ACTIVATION_UNIT if layer.head else ACTIVATION_STEP
        if layer.skip >= 0:  # the float network adds a skip as it is
            step = steps[layer.skip] / (skip_gain * ACTIVATION_UNIT)
        steps.append(step)
        unit = step * ACTIVATION_UNIT
        gains, biases = network.affine[:, first : first + layer.channels].astype(float)
        first += layer.channels
        weights = kernel * gains[:, None, None, None] * unit / steps[layer.source]
        biases = (biases - _integer_offsets(kernel, gains, layer.source, layer.head)) * unit
        state = {"weight": torch.from_numpy(weights).permute(0, 3, 1, 2), "bias": torch.from_numpy(biases)}
        convolution.load_state_dict(state)
    return floats
