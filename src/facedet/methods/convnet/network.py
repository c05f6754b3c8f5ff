"""An integer network: its arrays, the checks that make them safe, and their layout for the kernels.

A layer computes `sum(weights * inputs) * gain + bias + skip * skip_gain` in 32 bits. A head keeps that, in
units of `HEAD_UNIT`; any other layer shifts it right by 16 bits and clips it to 0..127.
"""

from collections.abc import Sequence
from math import ceil, lcm
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from ...detector.modelfile import ModelFile
from ...isa import core
from . import winograd
from .layers import Layer
from .octaves import CELL_BYTES

HEAD_UNIT = 2.0**-20
ACTIVATION_UNIT = 2.0**-16
TOP = 127
"""The largest activation."""
RUN = 48
"""How many inputs AVX2 sums in 16 bits before it widens the sums."""
RUN_LIMIT = (2**15 - 1) // TOP
MAX_LAYERS = 63
MAX_CHANNELS = 512
MAX_PERIOD = 64
"""Cells."""
BLOCK = 16
"""The kernels make this many channels at once."""
CACHE_LINE = 64
WINDOWS = (1, 1), (2, 2), (3, 1), (3, 2), (3, 3)
"""The kernels that a layer may have, each with its stride."""
STRIPS = 10
"""How many small inputs run side by side."""


def run_peaks(weights: NDArray[Any]) -> NDArray[Any]:
    """For each output channel, the most that its weights can add to, or take from, one 16-bit sum.

    AVX2 sums `RUN` inputs of a kernel row in two halves, alternate pairs in each. While this peak is at
    most `RUN_LIMIT`, no picture can overflow them, and every instruction set gives the same integers.
    """
    outputs, kernel = weights.shape[:2]
    rows = np.ascontiguousarray(weights, np.float32).reshape(outputs, kernel, -1)
    peaks = np.empty(outputs, np.float32)
    core.fill_run_peaks(rows, RUN, peaks)
    return peaks


def largest_sums(peaks: NDArray[Any], shape: tuple[int, ...]) -> NDArray[np.float64]:
    """A bound on each output channel's whole sum, from the `run_peaks` of weights of this shape."""
    _, rows, columns, inputs = shape
    short_sums = 2 * rows * ceil(columns * inputs / RUN)
    return TOP * short_sums * peaks.astype(float)


def _could_overflow(kernel: NDArray[np.int8], affine: NDArray[np.int32], skip_gain: int) -> bool:
    """Whether any input could overflow a layer's 16-bit sums or its 32-bit result."""
    gains, biases = np.abs(affine.astype(float))
    peaks = run_peaks(kernel)
    largest_results = largest_sums(peaks, kernel.shape) * gains + TOP * abs(skip_gain) + biases
    return bool(peaks.max() > RUN_LIMIT or largest_results.max() >= 2**31)


def _joined_on_a_cache_line(parts: Sequence[NDArray[Any]], dtype: type[np.integer]) -> NDArray[Any]:
    """Flat arrays end to end. No step of weights then straddles two cache lines."""
    size = sum(part.nbytes for part in parts)
    room = np.empty(size + CACHE_LINE, np.uint8)
    joined = room[-room.ctypes.data % CACHE_LINE :][:size].view(dtype)
    return np.concatenate(parts, out=joined) if parts else joined


def _shapes(layers: Sequence[Layer]) -> tuple[list[int], list[int]]:
    """Each tensor's channels and its stride in cells, for layers that fit together."""
    if not 0 < len(layers) <= MAX_LAYERS or not layers[-1].head:
        raise ValueError(f"a network has 1 to {MAX_LAYERS} layers and ends in a head")
    channels, strides, readable = [CELL_BYTES], [1], {0}
    for index, layer in enumerate(layers):
        fits = (
            layer.source in readable
            and (layer.kernel, layer.stride) in WINDOWS
            and layer.channels in range(BLOCK, MAX_CHANNELS + 1, BLOCK)
        )
        if fits and layer.skip != -1:
            stride = strides[layer.source] * layer.stride
            fits = (
                layer.skip in readable
                and channels[layer.skip] == layer.channels
                and strides[layer.skip] in (stride, 2 * stride)
            )
        if not fits:
            raise ValueError(f"layer {index} does not fit the layers before it")
        channels.append(layer.channels)
        strides.append(strides[layer.source] * layer.stride)
        if not layer.head:
            readable.add(index + 1)
    return channels, strides


def period_of(layers: Sequence[Layer]) -> int:
    """An input's sides are multiples of this many cells."""
    return lcm(*_shapes(layers)[1])


class Network:
    """Layers with their integers.

    Args:
        layers: The shapes.
        weights: For each layer, int8 of outputs x kernel x kernel x inputs.
        affine: int32, 2 x the outputs of all layers: gains, then biases.
        skip_gains: One for each layer.
    """

    def __init__(
        self,
        layers: Sequence[Layer],
        weights: Sequence[NDArray[np.int8]],
        affine: NDArray[np.int32],
        skip_gains: NDArray[np.int32],
    ) -> None:
        self.layers, self.weights, self.affine, self.skip_gains = tuple(layers), weights, affine, skip_gains
        channels, self.strides = _shapes(layers)
        self.period = period_of(layers)
        if self.period > MAX_PERIOD:
            raise ValueError(f"a network's strides may span at most {MAX_PERIOD} cells")
        self.heads = tuple(index + 1 for index, layer in enumerate(layers) if layer.head)
        if affine.shape != (2, sum(channels[1:])) or skip_gains.shape != (len(layers),):
            raise ValueError("the gains do not match the layers")

        by_winograd = [
            not core.has_dot_product and winograd.suits(layer, channels[layer.source]) for layer in layers
        ]
        rows_at_once = [winograd.TILE if chosen else 1 for chosen in by_winograd]
        table, blocks, first_weight, first_channel = [], [], 0, 0
        winograd_blocks: list[NDArray[np.int16]] = []
        for index, (layer, kernel, skip_gain) in enumerate(zip(layers, weights, skip_gains, strict=True)):
            if kernel.shape != (layer.channels, layer.kernel, layer.kernel, channels[layer.source]):
                raise ValueError(f"the weights of layer {index} have the wrong shape")
            if _could_overflow(
                kernel, affine[:, first_channel : first_channel + layer.channels], int(skip_gain)
            ):
                raise ValueError(f"the sums of layer {index} could overflow")
            ring, first_winograd_weight = self._ring(index + 1, rows_at_once), -1
            if by_winograd[index]:
                first_winograd_weight = sum(map(len, winograd_blocks))
                winograd_blocks.append(winograd.transformed(kernel))
            firsts = first_weight, first_channel, first_winograd_weight
            table.append((*layer, layer.padding, ring, skip_gain, *firsts))
            # The kernels read four inputs' weights for each channel of a block, then the next four.
            steps = kernel.reshape(layer.channels // BLOCK, BLOCK, -1).view(np.int32)
            blocks.append(steps.transpose(0, 2, 1).ravel().view(np.int8))
            first_weight, first_channel = first_weight + kernel.size, first_channel + layer.channels
        self.table = np.array(table, np.int32)
        self.packed = _joined_on_a_cache_line(blocks, np.int8)
        self.winograd_weights = _joined_on_a_cache_line(winograd_blocks, np.int16)

    def _ring(self, tensor: int, rows_at_once: Sequence[int]) -> int:
        """How many rows of a tensor to keep, given how many each layer makes at once. A power of two."""
        readers = [index for index, layer in enumerate(self.layers) if tensor in (layer.source, layer.skip)]
        rows_read = max((rows_at_once[index] for index in readers), default=1) + 2
        rows = rows_read + rows_at_once[tensor - 1] - 1
        if len(readers) > 1:  # one can lead another by all that later layers reach
            later = zip(self.layers[tensor:], rows_at_once[tensor:], strict=True)
            reach = sum((layer.padding + made - 1) * self.strides[layer.source] for layer, made in later)
            rows += (reach + self.period) // self.strides[tensor] + 1
        return 1 << (rows - 1).bit_length()

    def __reduce__(self) -> tuple[Any, ...]:
        return Network, (self.layers, self.weights, self.affine, self.skip_gains)

    def arrays(self, name: str) -> dict[str, NDArray[Any]]:
        """The network's part of a model file."""
        return {
            f"{name}.layers": np.column_stack([np.array(self.layers, np.int32), self.skip_gains]),
            f"{name}.weights": np.concatenate([kernel.ravel() for kernel in self.weights]),
            f"{name}.affine": self.affine,
        }

    @classmethod
    def from_file(cls, file: ModelFile, name: str) -> Self:
        """The network that `arrays` saved under this name."""
        table = file.array(f"{name}.layers", np.int32, None, 7)
        layers = [Layer._make([*row[:5], bool(row[5])]) for row in table[: MAX_LAYERS + 1].tolist()]
        channels, _ = _shapes(layers)
        shapes = [(layer.channels, layer.kernel, layer.kernel, channels[layer.source]) for layer in layers]
        ends = np.prod(shapes, axis=1).cumsum()
        parts = np.split(file.array(f"{name}.weights", np.int8, int(ends[-1])), ends[:-1])
        weights = [part.reshape(shape) for part, shape in zip(parts, shapes, strict=True)]
        return cls(layers, weights, file.array(f"{name}.affine", np.int32, 2, None), table[:, 6])

    def __call__(self, cells: NDArray[np.uint8]) -> NDArray[np.int32]:
        """The last head's output for N x height x width cells in 0..127."""
        count, height, width, depth = cells.shape
        if depth != CELL_BYTES or not height * width or height % self.period or width % self.period:
            raise ValueError(f"cells of shape {cells.shape} do not suit this network")
        stride = self.strides[-1]
        out = np.empty((count, height // stride, width // stride, self.layers[-1].channels), np.int32)
        core.run_network(
            self, cells, STRIPS, np.empty(core.scratch_bytes(self, width, min(count, STRIPS)), np.uint8), out
        )
        return out
