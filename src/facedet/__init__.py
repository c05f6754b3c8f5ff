"""Fast face detection: `facedet.detect(image)`."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from .api import detect
from .detector import Detector
from .faces import Face, Faces
from .images import read_picture
from .methods import load_model

if TYPE_CHECKING:
    from .arbitration import all_of, any_of, vote
    from .jobs.anonymising import blur, blur_files
    from .jobs.batch import detect_many
    from .jobs.cropping import crop, crop_files
    from .jobs.drawing import draw
    from .jobs.tracking import Tracker, detect_video

__all__ = [
    "Detector",
    "Face",
    "Faces",
    "Tracker",
    "all_of",
    "any_of",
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
    "vote",
]

_LAZY = {
    "arbitration": ("all_of", "any_of", "vote"),
    "jobs.anonymising": ("blur", "blur_files"),
    "jobs.batch": ("detect_many",),
    "jobs.cropping": ("crop", "crop_files"),
    "jobs.drawing": ("draw",),
    "jobs.tracking": ("Tracker", "detect_video"),
}
"""These load on first use, so that importing the package stays quick."""

if not TYPE_CHECKING:

    def __getattr__(name: str) -> Any:
        for module, names in _LAZY.items():
            if name in names:
                return getattr(import_module(f".{module}", __name__), name)
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")

    def __dir__() -> list[str]:
        return __all__
