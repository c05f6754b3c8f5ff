"""Train the default detector, or fine-tune it. Needs PyTorch."""

from .trainer import add_arguments, train

__all__ = ["add_arguments", "train"]
