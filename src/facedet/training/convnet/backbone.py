"""Start a refinement network from ResNet-18, as trained on ImageNet.

Such a network already knows dogs, hands and lettering, which a small one takes for faces. Its first three
groups of residual blocks are copied. Its stem pools, which the kernels cannot do, so two new layers learn to
mimic the stem.
"""

from collections.abc import Callable, Sequence
from functools import cache

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from ...methods.convnet.layers import Layer
from ...methods.convnet.octaves import CELL
from .augment import GREEN, GREY, RED_BLUE
from .network import FloatNetwork

REPOSITORY = "timm/resnet18.a1_in1k"
"""On Hugging Face's model hub, under the Apache-2.0 licence."""
STEM_LAYERS = 2
ORIGINALS = (
    *("layer1.0.conv1", "layer1.0.conv2", "layer1.1.conv1", "layer1.1.conv2"),
    *("layer2.0.downsample.0", "layer2.0.conv1", "layer2.0.conv2", "layer2.1.conv1", "layer2.1.conv2"),
    *("layer3.0.downsample.0", "layer3.0.conv1", "layer3.0.conv2", "layer3.1.conv1", "layer3.1.conv2"),
)
"""The convolution that each of `RESNET_STAGE_LAYERS` after the stem's is copied from."""
FROZEN_LAYERS = STEM_LAYERS + 4
"""These are not trained on faces. They see edges and textures, and would take a third of the time."""

SHORTCUT_SPREADS = 3.0
"""A shortcut has no activation in ResNet, but has here. It is lifted this many standard deviations over 0."""
STEM_ROUNDS = 30
STEM_BATCH = 32
STEM_RATE = 0.01


@cache
def download() -> dict[str, Tensor]:
    """The backbone's weights. The hub's client keeps them on disk for later runs."""
    from huggingface_hub import hf_hub_download  # slow to import, and most training does without
    from safetensors.torch import load_file

    return load_file(hf_hub_download(REPOSITORY, "model.safetensors"))


def pretrained(layers: Sequence[Layer], examples: Callable[[np.random.Generator], Tensor]) -> FloatNetwork:
    """A network with `RESNET_STAGE_LAYERS` that starts as the backbone. `examples` draws its inputs."""
    weights, network = download(), FloatNetwork(layers)
    _copy_blocks(weights, network)
    _mimic_stem(weights, network, examples)
    return frozen(network)


def frozen(network: FloatNetwork) -> FloatNetwork:
    """The same network, whose `FROZEN_LAYERS` training will now leave alone."""
    for part in *network.convolutions[:FROZEN_LAYERS], *network.norms[:FROZEN_LAYERS]:
        part.requires_grad_(False)
    return network


def _norm_after(weights: dict[str, Tensor], convolution: str) -> dict[str, Tensor]:
    prefix = convolution.replace("conv", "bn").replace("downsample.0", "downsample.1") + "."
    return {name.removeprefix(prefix): array for name, array in weights.items() if name.startswith(prefix)}


@torch.no_grad()
def _copy_blocks(weights: dict[str, Tensor], network: FloatNetwork) -> None:
    lifts = {}
    for index, name in enumerate(ORIGINALS, STEM_LAYERS):
        kernel, norm = weights[f"{name}.weight"], _norm_after(weights, name)
        if "downsample" in name:
            kernel = functional.pad(kernel, (0, 1, 0, 1))  # 1x1 with a stride of 2, as 2x2
            lifts[index + 1] = SHORTCUT_SPREADS * norm["weight"].abs() - norm["bias"]
            norm["bias"] = norm["bias"] + lifts[index + 1]
        norm["bias"] = norm["bias"] - lifts.get(network.layers[index].skip, 0)
        network.convolutions[index].weight.copy_(kernel)
        network.norms[index].load_state_dict(norm)


def _as_rgb(inputs: Tensor) -> Tensor:
    """A network's input as N x 3 x height x width pixels. Red is taken to exceed blue, as in skin."""
    grey = functional.pixel_shuffle(inputs[:, GREY], CELL)
    colours = functional.interpolate(inputs[:, GREEN : RED_BLUE + 1], scale_factor=CELL, mode="bilinear")
    green, red_blue = colours[:, :1] / 2, (colours[:, 1:] + 2) / 2
    return grey + torch.cat([red_blue - green, green, -red_blue - green], dim=1)


@torch.no_grad()
def _stem(weights: dict[str, Tensor], pixels: Tensor) -> Tensor:
    """The backbone's own stem, moved by a pixel so that it sees what a 3x3 kernel of cells does."""
    norm = _norm_after(weights, "conv1")
    filtered = functional.conv2d(functional.pad(pixels, (2, 3, 2, 3)), weights["conv1.weight"], stride=2)
    filtered = functional.batch_norm(
        filtered, norm["running_mean"], norm["running_var"], norm["weight"], norm["bias"]
    )
    return functional.max_pool2d(filtered.relu_(), 3, 2, 1)


def _mimic_stem(
    weights: dict[str, Tensor], network: FloatNetwork, examples: Callable[[np.random.Generator], Tensor]
) -> None:
    stem = FloatNetwork(network.layers[:STEM_LAYERS])
    first = _stem(weights, _as_rgb(stem.tensors(examples(np.random.default_rng(0))[:256])[0].float()))
    spreads, means = torch.std_mean(first, dim=(0, 2, 3))
    stem.norms[-1].load_state_dict({"weight": spreads, "bias": means}, strict=False)
    adam = torch.optim.Adam(stem.parameters())
    for done in range(STEM_ROUNDS):
        adam.param_groups[0]["lr"] = STEM_RATE * (1 - done / STEM_ROUNDS)
        cells = examples(np.random.default_rng(done))
        for batch in cells[torch.randperm(len(cells))].split(STEM_BATCH):
            inputs, *_, outputs = stem.tensors(batch)
            adam.zero_grad()
            functional.mse_loss(outputs.float(), _stem(weights, _as_rgb(inputs.float()))).backward()
            adam.step()
    for own, learned in (network.convolutions, stem.convolutions), (network.norms, stem.norms):
        nn.ModuleList(own[:STEM_LAYERS]).load_state_dict(nn.ModuleList(learned).state_dict())
