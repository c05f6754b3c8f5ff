"""The shapes of the three networks, shared by training and detection."""

from typing import NamedTuple


class Layer(NamedTuple):
    """One convolution. Tensor 0 is the input cells, and tensor i + 1 is what layer i makes."""

    source: int
    channels: int
    kernel: int = 3
    stride: int = 1
    skip: int = -1
    """A tensor added before the activation, enlarged if it is at half the resolution; -1 for none."""
    head: bool = False
    """A head gives floats. Every other layer gives activations in 0..127."""

    @property
    def padding(self) -> int:
        """The zeros around its input."""
        return (self.kernel - self.stride + 1) // 2


SCAN = (
    Layer(0, 16, kernel=1),
    Layer(1, 32, stride=2),
    Layer(2, 32, skip=2),
    Layer(3, 48, stride=2),
    Layer(4, 48, skip=4),
    Layer(5, 48, skip=5),
    Layer(6, 48, skip=6),
    Layer(7, 16, kernel=1, head=True),
    # Only the finest octave runs the rest, which finds the smallest faces.
    Layer(7, 32, kernel=1),
    Layer(3, 32, skip=9),
    Layer(10, 16, kernel=1, head=True),
)
"""Each head gives a logit, then in strides the offset to the face's centre and the log of its sides."""

SCAN_HEADS = ((16, 20.0, 56.0), (8, 7.5, 26.0))
"""Each head's stride, and the smallest and largest face that it is taught, in pixels of its octave."""

QUICK = (
    Layer(0, 32, kernel=1),
    Layer(1, 48, stride=2),
    Layer(2, 48, skip=2),
    Layer(3, 48, skip=3),
    Layer(4, 96, kernel=2, stride=2),
    Layer(5, 96, skip=5),
    Layer(6, 128, stride=3),
    Layer(7, 16, kernel=1, head=True),
)
"""Checks every proposal. A view is as many cells wide as the strides span: here 12, or 48 pixels.

The head gives a logit, a box like the scan's and five points, in quarters of the view's side.
"""

CAREFUL = (
    Layer(0, 32, kernel=1),
    Layer(1, 64, stride=2),
    *(Layer(source, 64, skip=source) for source in (2, 3, 4)),
    Layer(5, 128, kernel=2, stride=2),
    *(Layer(source, 128, skip=source) for source in (6, 7, 8)),
    Layer(9, 192, kernel=2, stride=2),
    Layer(10, 384, kernel=1),
    Layer(11, 192, kernel=1, skip=10),
    Layer(12, 256, kernel=2, stride=2),
    Layer(13, 16, kernel=1, head=True),
)
"""Checks, at 64 pixels, what the quick network leaves in doubt."""


class View(NamedTuple):
    """A view spans `scale` face sizes plus `margin` pixels: a speck is known by its surroundings."""

    scale: float
    margin: float


VIEW = View(1.6, 16.0)
