"""Starting a refinement network from ResNet-18. Random weights of its shapes stand in for the download."""

import numpy as np
import pytest

from convnet_reference import random_resnet
from facedet.methods.convnet.layers import Layer
from facedet.training.convnet_designs import RESNET_STAGE_LAYERS

torch = pytest.importorskip("torch")

from facedet.training.convnet import backbone, quantise  # noqa: E402
from facedet.training.convnet.network import FloatNetwork  # noqa: E402

functional = torch.nn.functional


def cells(random, count=16):
    """Smooth random crops."""
    coarse = torch.from_numpy(random.uniform(20, 108, (count, 1, 8, 8)))
    pixels = functional.interpolate(coarse, scale_factor=8, mode="bilinear")
    made = torch.zeros(count, 16, 16, 20, dtype=torch.uint8)
    made[..., :16], made[..., 16] = functional.pixel_unshuffle(pixels, 4).permute(0, 2, 3, 1), 64
    return made


def resnet_blocks(weights, tensor):
    """The first three groups of blocks, as He and others define them."""

    def convolved(tensor, convolution, norm, stride):
        kernel = weights[f"{convolution}.weight"]
        statistics = (weights[f"{norm}.{name}"] for name in ("running_mean", "running_var", "weight", "bias"))
        output = functional.conv2d(tensor, kernel, stride=stride, padding=kernel.shape[-1] // 2)
        return functional.batch_norm(output, *statistics)

    for block, stride in ("1.0", 1), ("1.1", 1), ("2.0", 2), ("2.1", 1), ("3.0", 2), ("3.1", 1):
        name, shortcut = f"layer{block}", tensor
        if stride == 2:
            shortcut = convolved(tensor, f"{name}.downsample.0", f"{name}.downsample.1", stride)
        inner = convolved(tensor, f"{name}.conv1", f"{name}.bn1", stride).relu()
        tensor = (convolved(inner, f"{name}.conv2", f"{name}.bn2", 1) + shortcut).relu()
    return tensor


@pytest.fixture(scope="module")
def started():
    weights = random_resnet()
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(backbone, "download", lambda: weights)
        patch.setattr(backbone, "STEM_ROUNDS", 60)
        torch.manual_seed(0)
        network = backbone.pretrained(RESNET_STAGE_LAYERS, cells)
    with torch.no_grad():
        return weights, network.eval().tensors(cells(np.random.default_rng(99)))


def test_the_copied_blocks_compute_what_resnets_do(started):
    weights, tensors = started
    expected = resnet_blocks(weights, tensors[backbone.STEM_LAYERS])
    copied = tensors[backbone.STEM_LAYERS + len(backbone.ORIGINALS)]
    assert (copied - expected).std() < 0.01 * expected.std()


def test_the_new_stem_learns_to_mimic_resnets(started):
    weights, tensors = started
    expected = backbone._stem(weights, backbone._as_rgb(tensors[0]))
    spread = (expected - expected.mean(dim=(0, 2, 3), keepdim=True)).std()
    assert (tensors[backbone.STEM_LAYERS] - expected).std() < 0.5 * spread


@pytest.mark.parametrize("strongest", [1, 100])
def test_quantising_keeps_a_padded_first_layer_and_wide_sums(strongest):
    """A strong weight on a dead channel would overflow 32 bits at the step that suits the activations."""
    torch.manual_seed(0)
    layers = Layer(0, 256), Layer(1, 32), Layer(2, 16, kernel=1, head=True)
    network, crops = FloatNetwork(layers, normalised=False), cells(np.random.default_rng(0), 4)
    with torch.no_grad():
        network.convolutions[0].bias[:8] = -100
        network.convolutions[1].weight[0, :8] = 0.01 * strongest
        network.convolutions[2].weight[:, 0] = 0
        expected = network(crops)[0].numpy()
    errors = quantise.quantise(network, crops)(crops.numpy()) / 2**20 - expected
    assert errors.std() < 0.15 * (expected - expected.mean(axis=(0, 1, 2))).std()
