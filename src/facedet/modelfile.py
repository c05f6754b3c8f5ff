"""The model file: a NumPy .npz of plain arrays and one JSON header. It holds no pickle."""

import io
import json
import os
import zipfile
from math import prod
from typing import IO, Any, NamedTuple

import numpy as np
from numpy.lib import format as npy
from numpy.typing import DTypeLike, NDArray

from .files import replacing

VERSION = 1

MAX_BYTES = 256 * 2**20
"""The most that a model may hold, on disk or inflated."""

MAX_ARRAYS = 10_000


class ModelFile(NamedTuple):
    """The contents of a model file, not yet trusted."""

    kind: str
    record: dict[str, Any]
    arrays: dict[str, NDArray[Any]]

    def array(self, name: str, dtype: DTypeLike, *shape: int | None) -> NDArray[Any]:
        """The named array, checked to be finite and of this type and shape. None allows any length."""
        if name not in self.arrays:
            raise ValueError(f"array {name!r} is missing")
        array = self.arrays[name]
        fits = array.ndim == len(shape) and all(
            n in (None, m) for n, m in zip(shape, array.shape, strict=True)
        )
        if array.dtype != dtype or not fits:
            raise ValueError(f"array {name!r} is {array.dtype} {array.shape}, not {np.dtype(dtype)} {shape}")
        if array.dtype.kind == "f" and not np.isfinite(array).all():
            raise ValueError(f"array {name!r} is not finite")
        return np.asarray(array, order="C")


def write_model(
    path: str | os.PathLike[str], kind: str, arrays: dict[str, NDArray[Any]], record: dict[str, Any]
) -> None:
    """Save `arrays` under a header that names the format's version, the method and the arrays."""
    header = {"format": "facedet", "version": VERSION, "kind": kind, "arrays": list(arrays), "record": record}
    text = np.frombuffer(json.dumps(header).encode(), np.uint8)
    with replacing(path) as partial, zipfile.ZipFile(partial, "w") as archive:
        for name, array in {"header": text, **arrays}.items():
            with archive.open(f"{name}.npy", "w") as member:
                npy.write_array(member, np.asarray(array), (1, 0), allow_pickle=False)


def read_model(path: str | os.PathLike[str]) -> ModelFile:
    """Read a file that `write_model` wrote.

    Raises:
        OSError: The file cannot be opened.
        ValueError: It is cut short, altered, too large, or of another format or a later version.
    """
    with open(path, "rb") as file:
        _check_size(os.fstat(file.fileno()).st_size)
        try:
            arrays = _read_arrays(file)
            header = json.loads(arrays.pop("header").tobytes()) if "header" in arrays else None
        except (ValueError, MemoryError):
            raise
        except Exception as error:  # damage shows in the zip and .npy parsers as a dozen types of error
            raise ValueError(f"it is damaged, cut short or not an .npz archive ({error})") from error
    if not isinstance(header, dict) or header.get("format") != "facedet":
        raise ValueError("it has no facedet header")
    if header.get("version") != VERSION:
        raise ValueError(
            f"its format is version {header.get('version')!r}; this release reads version {VERSION}"
        )
    kind, record, names = header.get("kind"), header.get("record"), header.get("arrays", [])
    if not (isinstance(kind, str) and isinstance(record, dict) and isinstance(names, list)):
        raise ValueError("its header is malformed")
    for name in map(str, names):  # the checksums do not cover the archive's own list
        if name not in arrays:
            raise ValueError(f"array {name!r} is missing")
    return ModelFile(kind, record, arrays)


def _check_size(size: int) -> None:
    if size > MAX_BYTES:
        raise ValueError(f"it holds {size:,} bytes, over the limit of {MAX_BYTES >> 20} MiB")


def _read_arrays(file: IO[bytes]) -> dict[str, NDArray[Any]]:
    """Like `np.load`, but it never allocates on the word of a header."""
    with zipfile.ZipFile(file) as archive:
        members = archive.infolist()
        if len(members) > MAX_ARRAYS:
            raise ValueError(f"it holds {len(members):,} arrays, over the limit of {MAX_ARRAYS:,}")
        _check_size(sum(member.file_size for member in members))
        arrays = {}
        for member in members:
            name = member.filename.removesuffix(".npy")
            if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
                raise ValueError(f"array {name!r} has an unknown compression")
            with archive.open(member) as stream:
                arrays[name] = _parse_array(name, stream.read(member.file_size))
        return arrays


def _parse_array(name: str, data: bytes) -> NDArray[Any]:
    stream = io.BytesIO(data)
    if npy.read_magic(stream) != (1, 0):
        raise ValueError(f"array {name!r} is not in .npy format 1.0")
    shape, by_columns, dtype = npy.read_array_header_1_0(stream)
    if dtype.kind not in "biufSU":
        raise ValueError(f"array {name!r} is of type {dtype}; objects and pickles are never loaded")
    if min(shape, default=0) < 0 or prod(shape) * dtype.itemsize != len(data) - stream.tell():
        raise ValueError(f"array {name!r} does not hold the {shape} values that it announces")
    return np.ndarray(shape, dtype, data, stream.tell(), order="F" if by_columns else "C").copy()
