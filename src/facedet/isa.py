"""Load the build of the kernels that suits this processor."""

import os
from importlib import import_module
from importlib.util import find_spec
from types import ModuleType
from typing import TYPE_CHECKING

from . import _cpu

__all__ = ["available", "core", "load", "name"]


def available() -> list[str]:
    """The instruction sets that were built and can run here, fastest first."""
    return [isa for isa in _cpu.supported() if find_spec(f"facedet._core_{isa}")]


def load(isa: str) -> ModuleType:
    """The kernels compiled for `isa`."""
    if isa not in available():
        raise ValueError(f"instruction set {isa!r} cannot run here; FACEDET_ISA may be one of {available()}")
    return import_module(f"facedet._core_{isa}")


name = os.environ.get("FACEDET_ISA") or available()[0]

if TYPE_CHECKING:
    from . import _core as core
else:
    core = load(name)
