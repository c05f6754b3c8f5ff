import os
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from facedet import isa
from markers import MarkerDetector


@pytest.fixture(params=isa.available())
def core(request):
    """The kernels, once for each instruction set that runs here."""
    return isa.load(request.param)


@pytest.fixture(scope="session")
def portrait_file():
    """A 512x512 JPEG with one face, at about x=178, y=65, 92 wide and 115 high."""
    return Path(__file__).parent / "data" / "astronaut.jpg"


@pytest.fixture(scope="session")
def portrait(portrait_file):
    """The same photo as a read-only RGB array."""
    with Image.open(portrait_file) as image:
        return np.asarray(image)


@pytest.fixture(scope="session")
def shared():
    """The folder that holds testsets/ and peers/."""
    folder = os.environ.get("FACEDET_SHARED")
    if not folder or not Path(folder).is_dir():
        pytest.skip("set FACEDET_SHARED to the folder that holds testsets/ and peers/")
    return Path(folder)


@pytest.fixture
def marker(monkeypatch):
    """A detector of magenta squares, which also stands in for every shipped model."""
    detector = MarkerDetector()
    monkeypatch.setattr("facedet.api.shipped_model", lambda name: detector)
    return detector
