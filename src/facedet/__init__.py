"""Fast face detection: `facedet.detect(image)`."""

from .api import detect
from .detector import Detector
from .faces import Face, Faces
from .methods import load_model

__all__ = ["Detector", "Face", "Faces", "detect", "load_model"]
