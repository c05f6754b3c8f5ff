"""Put facedet's limit on pixels in place of Pillow's, for facedet's own decoding alone.

Pillow's limit would refuse a 200-megapixel photo. Its one setting is global, so lifting that, however
briefly, would leave the host program's other threads unguarded. The check is wrapped instead.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

from PIL import Image

from .arrays import check_size

_ours = ContextVar("facedet is decoding", default=False)
_pillows_check = Image._decompression_bomb_check


def _check(size: tuple[int, int], **options: Any) -> None:
    if _ours.get():
        check_size(*size)
    else:
        _pillows_check(size, **options)


Image._decompression_bomb_check = _check


@contextmanager
def own_limit() -> Iterator[None]:
    """Within the block, on this thread, Pillow applies `check_size`."""
    token = _ours.set(True)
    try:
        yield
    finally:
        _ours.reset(token)


class AvifWithoutLimit:
    """Pillow's AVIF decoder, which is otherwise told to fail from 45 megapixels. `check_size` comes first."""

    def __init__(self, decoder: Any) -> None:
        self.decoder = decoder

    def get_frame(self, frame: int, *limits: int) -> Any:
        """Decode a frame. A limit of 0 is none."""
        return self.decoder.get_frame(frame, *(0 for _ in limits))
