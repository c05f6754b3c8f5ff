"""The layers and settings of the two shipped convnets."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ..methods.convnet import ConvNet
from ..methods.convnet.context import ContextWeights
from ..methods.convnet.layers import Layer
from ..methods.convnet.network import Network
from ..methods.convnet.refinement import EVERY_LOGIT, NEVER, Band, CropSize, Stage


def _residual(sources: range, channels: int) -> list[Layer]:
    return [Layer(source, channels, skip=source) for source in sources]


PROPOSAL_LAYERS = (
    Layer(0, 16, kernel=1),
    Layer(1, 32, stride=2),
    Layer(2, 32, skip=2),
    Layer(3, 48, stride=2),
    *_residual(range(4, 7), 48),
    Layer(7, 16, kernel=1, head=True),
    # Only the finest octave runs the rest, which finds the smallest faces.
    Layer(7, 32, kernel=1),
    Layer(3, 32, skip=9),
    Layer(10, 16, kernel=1, head=True),
)

LARGE_PROPOSAL_LAYERS = (
    Layer(0, 32, kernel=1),
    Layer(1, 48, stride=2),
    Layer(2, 48, skip=2),
    Layer(3, 64, stride=2),
    *_residual(range(4, 8), 64),
    Layer(8, 16, kernel=1, head=True),
    Layer(8, 48, kernel=1),
    Layer(3, 48, skip=10),
    Layer(11, 48, skip=11),
    Layer(12, 16, kernel=1, head=True),
)

SMALL_STAGE_LAYERS = (
    Layer(0, 32, kernel=1),
    Layer(1, 48, stride=2),
    *_residual(range(2, 4), 48),
    Layer(4, 96, kernel=2, stride=2),
    Layer(5, 96, skip=5),
    Layer(6, 128, stride=3),
    Layer(7, 16, kernel=1, head=True),
)
"""A crop is as many cells wide as the strides span: here 12, or 48 pixels."""

LARGE_STAGE_LAYERS = (
    Layer(0, 32, kernel=1),
    Layer(1, 64, stride=2),
    *_residual(range(2, 5), 64),
    Layer(5, 128, kernel=2, stride=2),
    *_residual(range(6, 9), 128),
    Layer(9, 192, kernel=2, stride=2),
    Layer(10, 384, kernel=1),
    Layer(11, 192, kernel=1, skip=10),
    Layer(12, 256, kernel=2, stride=2),
    Layer(13, 16, kernel=1, head=True),
)
"""Its crops are 64 pixels wide."""


def _resnet_block(source: int, channels: int) -> list[Layer]:
    return [Layer(source, channels), Layer(source + 1, channels, skip=source)]


def _halving_resnet_block(source: int, channels: int) -> list[Layer]:
    shortcut = Layer(source, channels, kernel=2, stride=2)
    return [shortcut, Layer(source, channels, stride=2), Layer(source + 2, channels, skip=source + 1)]


RESNET_STAGE_LAYERS = (
    Layer(0, 160),
    Layer(1, 64, kernel=1),
    *_resnet_block(2, 64),
    *_resnet_block(4, 64),
    *_halving_resnet_block(6, 128),
    *_resnet_block(9, 128),
    *_halving_resnet_block(11, 256),
    *_resnet_block(14, 256),
    Layer(16, 192, kernel=2, stride=2),
    Layer(17, 192, kernel=2, stride=2),
    Layer(18, 16, kernel=1, head=True),
)
"""Three quarters of ResNet-18, between a stem for cells and a head. Its crops are 64 pixels wide."""


class StageDesign(NamedTuple):
    """One refinement stage before training. `calibration` is where fitting starts."""

    layers: tuple[Layer, ...]
    crop_size: CropSize
    calibration: tuple[float, ...]
    band: Band = EVERY_LOGIT
    mirrored_from: float = NEVER
    moves_askew_boxes: bool = True
    own_share: float = 1.0

    def with_network(self, network: Network) -> Stage:
        """The stage, given its trained network."""
        calibration = np.array(self.calibration, np.float32)
        options = self.band, self.mirrored_from, self.moves_askew_boxes, self.own_share
        return Stage(network, self.crop_size, calibration, *options)


class Design(NamedTuple):
    """A convnet before training. `ConvNet` describes the thresholds."""

    proposal_layers: tuple[Layer, ...]
    proposal_thresholds: tuple[float, ...]
    stages: tuple[StageDesign, ...]
    context: ContextWeights
    threshold: float

    def with_networks(self, proposal_network: Network, stage_networks: Sequence[Network]) -> ConvNet:
        """The model, given its trained networks."""
        stages = [
            stage.with_network(network) for stage, network in zip(self.stages, stage_networks, strict=True)
        ]
        thresholds = np.array(self.proposal_thresholds)
        return ConvNet(proposal_network, thresholds, tuple(stages), self.context, self.threshold, {})


def design_of(model: ConvNet) -> Design:
    """The layers and settings that a model has."""
    stages = [
        StageDesign(
            stage.network.layers,
            stage.crop_size,
            tuple(stage.calibration.tolist()),
            stage.band,
            stage.mirrored_from,
            stage.moves_askew_boxes,
            stage.own_share,
        )
        for stage in model.stages
    ]
    thresholds = tuple(model.proposal_thresholds.tolist())
    return Design(model.proposal_network.layers, thresholds, tuple(stages), model.context, model.threshold)


CROP_SIZE = CropSize(1.6, 16.0)
FIRST_STAGE = StageDesign(SMALL_STAGE_LAYERS, CROP_SIZE, (-0.3, 0.9, 0.4, 0.2, 0, 0))
SECOND_STAGE = StageDesign(LARGE_STAGE_LAYERS, CROP_SIZE, (0.3, 0.7, 0.2, 0.13, 0, 0.3))
CONTEXT = ContextWeights(-0.3, 1.2)
THIRD_STAGE = StageDesign(
    RESNET_STAGE_LAYERS, CropSize(1.9, 12.0), (-0.2, 0.55, 0, 0.1, 0, 0.6), Band(-3, 3), own_share=0.5
)

DESIGNS = {
    "default": Design(
        PROPOSAL_LAYERS,
        (-2.7, -3.1, -3.7, -4.8),
        (FIRST_STAGE, SECOND_STAGE._replace(band=Band(-4, 3))),
        CONTEXT,
        0.6,
    ),
    "large": Design(
        LARGE_PROPOSAL_LAYERS,
        (-4.2, -4.7, -5.3, -5.8),
        (
            FIRST_STAGE,
            SECOND_STAGE._replace(band=Band(-5.2, EVERY_LOGIT.high), mirrored_from=-3),
            THIRD_STAGE,
        ),
        CONTEXT,
        0.6,
    ),
}
"""Proposal thresholds and bands are as low as the time for a crowded picture allows: lower ones find more."""
