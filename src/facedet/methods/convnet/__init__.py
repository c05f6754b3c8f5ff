"""The default detector. It extends Rowley's design and is in none of the papers."""

from .model import ConvNet

__all__ = ["ConvNet"]
