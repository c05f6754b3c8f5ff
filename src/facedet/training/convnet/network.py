"""The networks in floating point."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional

from ...methods.convnet.layers import Layer
from ...methods.convnet.octaves import CELL_BYTES
from .geometry import Array

INPUT_ZERO, INPUT_STEP = 64, 1 / 32
"""A cell's byte b enters the network as (b - INPUT_ZERO) * INPUT_STEP."""
HAS_BFLOAT16 = bool(torch.cpu.get_capabilities().get("avx512_bf16"))
"""Where the processor multiplies 16-bit floats itself, training with them is twice as fast."""


def _source(layer: Layer, tensors: Sequence[Tensor]) -> Tensor:
    """What a layer reads. The kernels pad with bytes of 0, which for the cells is not a float of 0."""
    if layer.source or not layer.padding:
        return tensors[layer.source]
    return functional.pad(tensors[0], 4 * [layer.padding], value=-INPUT_ZERO * INPUT_STEP)


class FloatNetwork(nn.Module):
    """A list of layers in PyTorch. Batch normalisation serves training from scratch, and is folded away."""

    def __init__(self, layers: Sequence[Layer], normalised: bool = True) -> None:
        super().__init__()
        self.layers = tuple(layers)
        channels = [CELL_BYTES, *(layer.channels for layer in layers)]
        self.convolutions, self.norms = [], []
        for layer in layers:
            plain = layer.head or not normalised
            padding = layer.padding if layer.source else 0  # `_source` pads the cells
            shape = channels[layer.source], layer.channels, layer.kernel, layer.stride, padding
            convolution = nn.Conv2d(*shape, bias=plain)
            norm = nn.Identity() if plain else nn.BatchNorm2d(layer.channels)
            if layer.head:
                convolution.weight.data *= 0.1
                convolution.get_parameter("bias").data[0] -= 4  # nearly everything is background
            elif layer.skip >= 0 and isinstance(norm, nn.BatchNorm2d):
                norm.weight.data *= 0.4
            self.convolutions.append(convolution)
            self.norms.append(norm)
        self.parts = nn.ModuleList(self.convolutions + self.norms)
        for convolution in self.convolutions:
            convolution.weight.data = convolution.weight.data.contiguous(memory_format=torch.channels_last)

    @property
    def device(self) -> torch.device:
        """Where the weights are."""
        return self.convolutions[0].weight.device

    def beside(self, values: Array | Tensor) -> Tensor:
        """The values as a tensor on the network's device, with floating-point numbers in 32 bits."""
        tensor = torch.as_tensor(values)
        return (tensor.float() if tensor.is_floating_point() else tensor).to(self.device, non_blocking=True)

    def tensors(self, cells: Tensor) -> list[Tensor]:
        """The input and every layer's output, for N x height x width cells in 0..127."""
        in_16_bits = self.training and (HAS_BFLOAT16 or self.device.type == "cuda")
        inputs = self.beside(cells).to(torch.bfloat16 if in_16_bits else torch.float32)
        tensors = [inputs.sub_(INPUT_ZERO).mul_(INPUT_STEP).permute(0, 3, 1, 2)]
        for layer, convolution, norm in zip(self.layers, self.convolutions, self.norms, strict=True):
            with torch.autocast(self.device.type, torch.bfloat16, in_16_bits):
                output = norm(convolution(_source(layer, tensors)))
            if layer.skip >= 0:
                skip = tensors[layer.skip]
                output += skip if skip.shape == output.shape else functional.interpolate(skip, scale_factor=2)
            tensors.append(output if layer.head else output.relu_())
        return tensors

    def forward(self, cells: Tensor) -> list[Tensor]:
        """Each head's output, N x height x width x channels."""
        outputs = zip(self.layers, self.tensors(cells)[1:], strict=True)
        return [output.permute(0, 2, 3, 1).float() for layer, output in outputs if layer.head]
