"""Decode picture files with Pillow, leaving its global settings alone."""

import io
import os
import struct
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from importlib import import_module
from typing import IO, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from .arrays import Picture, check_size, from_array
from .limit import AvifWithoutLimit, own_limit
from .orientation import STEPS, upright

PLUGINS = {
    "JPEG": "Jpeg",
    "PNG": "Png",
    "WEBP": "WebP",
    "TIFF": "Tiff",
    "GIF": "Gif",
    "AVIF": "Avif",
    "BMP": "Bmp",
    "PPM": "Ppm",
    "JPEG2000": "Jpeg2K",
    "QOI": "Qoi",
    "PSD": "Psd",
    "PCX": "Pcx",
}
"""The formats that are read, commonest first, each with the stem of its Pillow plugin."""

HEIF_BRANDS = (b"heic", b"heix", b"heim", b"heis", b"hevc", b"hevx", b"mif1", b"msf1")
ORIENTATION = 0x0112
PLAIN_MODES = ("L", "LA", "RGB", "RGBA", "I", "F", "I;16", "I;16L", "I;16B", "I;16N")


class Decoded(NamedTuple):
    """A picture's first frame, and what is needed to write it again."""

    pixels: NDArray[Any]
    """Upright, at full depth, with any alpha. They may have any strides."""
    original: Image.Image
    """As stored."""
    orientation: int

    @property
    def picture(self) -> Picture:
        """The pixels as a detector takes them."""
        return from_array(self.pixels)


def heif_plugin() -> Any:
    """The pillow_heif module. Importing it registers nothing with Pillow."""
    try:
        return import_module("pillow_heif")
    except ModuleNotFoundError as error:
        raise ModuleNotFoundError("HEIC needs the heic extra: pip install pillow-heif") from error


def format_of(head: bytes) -> str | None:
    """The format that a file's first 64 bytes announce."""
    if head[4:8] == b"ftyp" and head[8:12] in HEIF_BRANDS:
        return "AVIF" if b"avif" in head else "HEIF"
    for name, plugin in PLUGINS.items():
        import_module(f"PIL.{plugin}ImagePlugin")
        accepts = Image.OPEN[name][1]
        if accepts and accepts(head.ljust(64)) is True:
            return name
    return None


def _identify(file: IO[bytes]) -> Image.Image:
    """Read the header, with no plugin but the one for its format."""
    head = file.read(64)
    file.seek(0)
    name = format_of(head)
    if name is None:
        raise ValueError("not a picture in a known format" if head else "the file is empty")
    if name == "HEIF":
        return heif_plugin().HeifImageFile(file)
    if name == "JPEG":  # the registered opener also parses, and may warn about, an MPO's other pictures
        return import_module("PIL.JpegImagePlugin").JpegImageFile(file)
    return Image.OPEN[name][0](file, "")


def name_of(source: Any) -> str:
    """What an error calls `source`."""
    if not isinstance(source, str | os.PathLike):
        source = getattr(source, "filename", None) or getattr(source, "name", None)
    return os.fsdecode(source) if isinstance(source, str | os.PathLike) else "the picture"


@contextmanager
def _naming(source: Any) -> Iterator[None]:
    """Give the many errors of Pillow's decoders one type, and the file's name."""
    try:
        yield
    except MemoryError:
        raise MemoryError(f"{name_of(source)}: not enough memory to decode it") from None
    except ImportError as error:
        raise ImportError(f"{name_of(source)}: {error}") from error
    except Exception as error:
        raise ValueError(f"{name_of(source)}: cannot read it: {error or type(error).__name__}") from error


def _binary_file(source: Any, stack: ExitStack) -> IO[bytes]:
    if isinstance(source, bytes | bytearray | memoryview):
        return io.BytesIO(source)
    if isinstance(source, io.TextIOBase):
        raise TypeError(f"{name_of(source)} is open as text; open it with mode 'rb'")
    if isinstance(source, str | os.PathLike):
        source = stack.enter_context(open(source, "rb"))  # noqa: SIM115
    if not (hasattr(source, "seekable") and source.seekable()):
        return io.BytesIO(source.read())
    source.seek(0)
    return source


def _load(image: Any) -> NDArray[np.uint8] | None:
    """Decode an image that was just opened. Returns its pixels where they can be had without a copy.

    Pillow decodes into whatever memory an image already has. Lending it an array saves two copies and most
    page faults: two thirds of the time for a 12-megapixel JPEG.
    """
    lent = None
    if image.format in ("JPEG", "PNG") and image.mode in ("RGB", "L") and not image.has_transparency_data:
        mode = "RGBX" if image.mode == "RGB" else "L"
        memory = np.zeros((image.height, image.width, len(mode)), np.uint8)
        lent = image.im = Image.frombuffer(mode, image.size, memory, "raw", mode, 0, 1).im
    elif image.format == "AVIF":
        image._decoder = AvifWithoutLimit(image._decoder)
    image.load()
    return memory[..., :3] if image.im is lent else None


def _orientation(image: Image.Image) -> int:
    try:
        orientation = image.getexif().get(ORIENTATION, 1)
    except (SyntaxError, ValueError, struct.error):  # viewers show a picture with damaged EXIF as stored
        return 1
    return int(orientation) if orientation in STEPS else 1


def _pixels(image: Image.Image) -> NDArray[Any]:
    if image.mode in ("1", "L", "LA", "La"):
        mode = "LA" if image.has_transparency_data else "L"
    elif image.mode in PLAIN_MODES and image.mode != "RGB":
        mode = image.mode
    else:
        mode = "RGBA" if image.has_transparency_data else "RGB"
    return np.asarray(image if mode == image.mode else image.convert(mode))


def decode(source: Any, *, count_frames: bool = False) -> Decoded:
    """Decode a path, bytes, binary file or PIL image.

    With `count_frames`, the result's `original.info["more_frames"]` says whether other frames follow.
    """
    with ExitStack() as stack:
        file = None if isinstance(source, Image.Image) else _binary_file(source, stack)
        with _naming(source), own_limit():
            image = source if file is None else _identify(file)
            check_size(*image.size)
            if count_frames:
                image.info["more_frames"] = getattr(image, "is_animated", False)
            pixels = None if file is None else _load(image)
            if pixels is None:
                pixels = _pixels(image)
            orientation = _orientation(image)  # after loading: a TIFF turns itself, and drops the tag
            return Decoded(upright(pixels, orientation), image, orientation)
