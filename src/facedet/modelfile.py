"""The model file: a NumPy .npz of plain arrays and one JSON header. It holds no pickle."""

import json
import os
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import DTypeLike, NDArray

from .files import replacing

VERSION = 1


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
        fits = array.ndim == len(shape) and all(n in (None, m) for n, m in zip(shape, array.shape, strict=True))
        if array.dtype != dtype or not fits:
            raise ValueError(f"array {name!r} is {array.dtype} {array.shape}, not {np.dtype(dtype)} {shape}")
        if array.dtype.kind == "f" and not np.isfinite(array).all():
            raise ValueError(f"array {name!r} is not finite")
        return np.asarray(array, order="C")


def write_model(
    path: str | os.PathLike[str], kind: str, arrays: dict[str, NDArray[Any]], record: dict[str, Any]
) -> None:
    """Save `arrays` under a header that names the format's version and the method."""
    header = json.dumps({"format": "facedet", "version": VERSION, "kind": kind, "record": record})
    with replacing(path) as partial, partial.open("wb") as file:
        np.savez(file, allow_pickle=False, header=np.frombuffer(header.encode(), np.uint8), **arrays)


def read_model(path: str | os.PathLike[str]) -> ModelFile:
    """Read a file that `write_model` wrote."""
    with np.load(path, allow_pickle=False) as file:
        arrays = dict(file)
    header = json.loads(arrays.pop("header").tobytes())
    return ModelFile(header["kind"], header["record"], arrays)
