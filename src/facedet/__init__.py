"""Fast face detection: `facedet.detect(image)`."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from .api import detect
from .detector import Detector
from .faces import Face, Faces
from .images import read_picture
from .methods import load_model

if TYPE_CHECKING:
    from .anonymising import blur, blur_files
    from .batch import detect_many
    from .cropping import crop, crop_files
    from .drawing import draw
    from .tracking import Tracker, detect_video

__all__ = [
    "Detector",
    "Face",
    "Faces",
    "Tracker",
    "blur",
    "blur_files",
    "crop",
    "crop_files",
    "detect",
    "detect_many",
    "detect_video",
    "draw",
    "load_model",
    "read_picture",
]

_JOBS = {
    "blur": "anonymising",
    "blur_files": "anonymising",
    "crop": "cropping",
    "crop_files": "cropping",
    "detect_many": "batch",
    "detect_video": "tracking",
    "draw": "drawing",
    "Tracker": "tracking",
}
"""These load on first use, so that importing the package stays quick."""

if not TYPE_CHECKING:

    def __getattr__(name: str) -> Any:
        if name not in _JOBS:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(import_module(f".{_JOBS[name]}", __name__), name)

    def __dir__() -> list[str]:
        return __all__
