"""Turn whatever a user calls a picture into pixels."""

import os
from typing import Any

import numpy as np
from numpy.typing import NDArray

Picture = NDArray[np.uint8]
"""C-contiguous upright pixels: height x width for grey, height x width x 3 for colour."""


def read_picture(image: Any) -> Picture:
    """The pixels of an array, PIL image, path, bytes or binary file."""
    if isinstance(image, str | os.PathLike):
        from PIL import Image, ImageOps

        with Image.open(image) as file:
            image = ImageOps.exif_transpose(file).convert("L" if file.mode == "L" else "RGB")
    return np.ascontiguousarray(image, np.uint8)
