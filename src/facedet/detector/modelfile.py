"""The model file: a NumPy .npz of plain arrays and one JSON header. It holds no pickle."""

import json
import os
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import DTypeLike, NDArray

from .._support.npz import read_npz

VERSION = 4
"""What is written. Earlier versions differ only in the arrays of a convnet, which migrates them."""

MAX_BYTES = 256 * 2**20
"""The most that a model may hold, on disk or inflated."""


class ModelFile(NamedTuple):
    """The contents of a model file, not yet trusted."""

    kind: str
    record: dict[str, Any]
    arrays: dict[str, NDArray[Any]]
    version: int = VERSION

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
    from .._support.files import replacing  # pathlib takes 5 ms to import, which detection can spare

    header = {"format": "facedet", "version": VERSION, "kind": kind, "arrays": list(arrays), "record": record}
    text = np.frombuffer(json.dumps(header).encode(), np.uint8)
    with replacing(path) as partial, partial.open("wb") as file:
        np.savez(file, header=text, **arrays)  # type: ignore[arg-type]


def read_model(path: str | os.PathLike[str]) -> ModelFile:
    """Read a file that `write_model` wrote.

    Raises:
        OSError: The file cannot be opened.
        ValueError: It is cut short, altered, too large, or of another format or a later version.
    """
    arrays = read_npz(path, MAX_BYTES)
    try:
        header = json.loads(arrays.pop("header").tobytes())
    except (KeyError, ValueError, RecursionError):
        header = None
    if not isinstance(header, dict) or header.get("format") != "facedet":
        raise ValueError("it has no facedet header")
    if (version := header.get("version", 0)) not in range(1, VERSION + 1):
        raise ValueError(f"its format is version {version!r}; this release reads versions 1 to {VERSION}")
    kind, record, names = header.get("kind"), header.get("record"), header.get("arrays", [])
    if not (isinstance(kind, str) and isinstance(record, dict) and isinstance(names, list)):
        raise ValueError("its header is malformed")
    for name in map(str, names):  # the checksums do not cover the archive's own list
        if name not in arrays:
            raise ValueError(f"array {name!r} is missing")
    return ModelFile(kind, record, arrays, version)
