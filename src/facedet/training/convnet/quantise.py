"""From floating point to the integer network, and back for fine-tuning."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor, nn

from ...methods.convnet.layers import Layer
from ...methods.convnet.network import (
    ACTIVATION_UNIT,
    HEAD_UNIT,
    RUN_LIMIT,
    TOP,
    Network,
    largest_sums,
    run_peaks,
)
from .geometry import Array
from .network import INPUT_STEP, INPUT_ZERO, FloatNetwork

ACTIVATION_STEP = 1 / 16
"""What one integer step stands for in a network that came from integers."""
LARGEST_SUM = 0.8 * 2**31
"""A wide layer gets a coarser step if its sums could pass this. The rest of 32 bits is for bias and skip."""
SAMPLED_POSITIONS = 10_000
SAMPLED_ACTIVATIONS = 500_000
DAMPING = 0.02
"""The share of the mean variance that is added to each input's, to steady the covariance."""
EQUALISING = 0.5
"""The power of each channel's peak by which it is divided. At 1 the activations would lose least to rounding,
but the weights that read a strong channel would then dwarf the rest."""
FAINTEST_PEAK = 1 / 16
"""A channel's peak counts as at least this share of its tensor's: the examples may not have excited it."""


def _channel_scales(layers: Sequence[Layer], tensors: Sequence[Tensor]) -> list[Tensor]:
    """What to divide each channel of each tensor by, so that a weak channel gets more of the 127 levels.

    Tensors that skip connections add together must have the same scales.
    """
    groups = list(range(len(tensors)))
    for tensor, layer in enumerate(layers, 1):
        if layer.skip >= 0:
            groups[tensor] = groups[layer.skip]
    fixed = {0, *(groups[tensor] for tensor, layer in enumerate(layers, 1) if layer.head)}
    peaks = [tensor.amax(dim=(0, 2, 3)).clamp(min=1e-6) for tensor in tensors]
    scales = []
    for group in groups:
        shares = [peak / peak.max() for peak, other in zip(peaks, groups, strict=True) if other == group]
        share = torch.stack(shares).amax(0).clamp(min=FAINTEST_PEAK)
        scales.append(torch.ones_like(share) if group in fixed else share**EQUALISING)
    return scales


def _best_step(activations: Tensor) -> float:
    """The step that loses least to rounding and clipping together."""
    values = activations[:: activations.numel() // SAMPLED_ACTIVATIONS + 1]
    values = values[values > 0]
    if not len(values):
        return ACTIVATION_STEP
    steps = values.max() / TOP * torch.linspace(0.2, 1, 17)
    errors = [(values - TOP * step).clamp(min=0).square().mean() + step**2 / 12 for step in steps]
    return float(steps[int(torch.stack(errors).argmin())])


def _error_shares(inputs: Array) -> Array:
    """Row k: how much of each earlier weight's rounding error weight k can make up for on these inputs.

    This is the triangular factor of the inputs' covariance, with a unit diagonal (LDLQ, by Chee and others).
    """
    centred = inputs - inputs.mean(axis=0)
    covariance = (centred.T @ centred).astype(float) / len(inputs)
    covariance += (DAMPING * covariance.diagonal().mean() + 1e-6) * np.eye(len(covariance))
    upper = np.linalg.cholesky(covariance[::-1, ::-1])[::-1, ::-1]
    return np.ascontiguousarray((upper / upper.diagonal()).T, np.float32)


def _rounded(weights: Array, error_shares: Array) -> Array:
    """Round outputs x inputs weights in turn, each making up for the error of those before it."""
    exact = np.ascontiguousarray(weights.T, np.float32)
    whole, errors = np.empty_like(exact), np.empty_like(exact)
    for index, shares in enumerate(error_shares):
        whole[index] = (exact[index] + shares[:index] @ errors[:index]).round().clip(-TOP, TOP)
        errors[index] = exact[index] - whole[index]
    return whole.T


def _layer_inputs(source: Tensor, layer: Layer) -> Array:
    """A sample of what a layer's kernel reads, a row for each position."""
    positions_each = source.shape[2] * source.shape[3] // layer.stride**2
    source = source[:: len(source) * positions_each // SAMPLED_POSITIONS + 1]
    patches = nn.functional.unfold(source, layer.kernel, 1, layer.padding, layer.stride)
    return patches.unflatten(1, (-1, layer.kernel**2)).permute(0, 3, 2, 1).flatten(0, 1).flatten(1).numpy()


@torch.no_grad()
def quantise(network: FloatNetwork, cells: Tensor, compensate: bool = True) -> Network:
    """The integer network that comes closest on these example inputs.

    With `compensate`, which takes longer, each weight makes up for the rounding of those before it.
    """
    tensors = network.eval().tensors(cells)
    scales = _channel_scales(network.layers, tensors)
    tensors = [tensor / scale[:, None, None] for tensor, scale in zip(tensors, scales, strict=True)]
    steps, kernels, affines, skip_gains = [INPUT_STEP], [], [], []
    parts = zip(network.layers, network.convolutions, network.norms, tensors[1:], scales[1:], strict=True)
    for layer, convolution, norm, output, scale in parts:
        if isinstance(norm, nn.BatchNorm2d):
            convolution = nn.utils.fuse_conv_bn_eval(convolution, norm)
        assert convolution.bias is not None
        scaled = convolution.weight.permute(0, 2, 3, 1) * scales[layer.source] / scale[:, None, None, None]
        weights = scaled.double().numpy() * steps[layer.source]
        finest_unit = largest_sums(run_peaks(weights), weights.shape).max() / LARGEST_SUM
        unit = HEAD_UNIT if layer.head else max(_best_step(output) * ACTIVATION_UNIT, finest_unit)
        steps.append(unit / ACTIVATION_UNIT)
        weights /= unit
        inputs = _layer_inputs(tensors[layer.source], layer) / steps[layer.source]
        error_shares = _error_shares(inputs) if compensate else None

        flat = weights.reshape(layer.channels, -1)
        gains = np.ceil(np.maximum(run_peaks(weights) / (RUN_LIMIT - 3), np.abs(flat).max(1) / TOP)).clip(1)
        while True:  # rounding can push a sum past the limit; such a channel gets a coarser step
            kernel = flat / gains[:, None]
            kernel = kernel.round() if error_shares is None else _rounded(kernel, error_shares)
            over = run_peaks(kernel.reshape(weights.shape)) > RUN_LIMIT
            if not over.any():
                break
            gains[over] = np.ceil(gains[over] * 1.04)

        biases = (convolution.bias / scale).double().numpy() / unit
        biases += (flat - kernel * gains[:, None]) @ inputs.mean(0)
        biases += _integer_offsets(kernel, gains, layer.source, layer.head)
        kernels.append(np.ascontiguousarray(kernel.reshape(weights.shape), np.int8))
        affines.append(np.stack([gains, biases]).round().astype(np.int32))
        skip_gains.append(round(steps[layer.skip] / unit) if layer.skip >= 0 else 0)
    return Network(network.layers, kernels, np.hstack(affines), np.array(skip_gains, np.int32))


def _integer_offsets(kernel: Array, gains: Array, source: int, head: bool) -> Array:
    """What a bias gains in integers: half a step, so that the shift rounds, and the input's zero."""
    zero = INPUT_ZERO if source == 0 else 0
    rounding = 0 if head else 0.5 / ACTIVATION_UNIT
    return rounding - zero * gains * kernel.reshape(len(kernel), -1).sum(axis=1, dtype=float)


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
